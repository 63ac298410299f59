# What CTest runs. Those with an engine need scripts/with-engines.sh around them. The labels `quick`
# and `slow` are for the options of scripts/test.sh.
set(scripts ${PROJECT_SOURCE_DIR}/scripts)
set(conda ${PROJECT_BINARY_DIR}/conda)

# A suite with a higher cost starts earlier. It is roughly its seconds, plus those of what must wait
# for it.
function(cordon_suite name cost)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES COST ${cost} TIMEOUT 1200)
endfunction()

# Each case labels its containers, so these suites share an engine. Any other has it to itself,
# which it says by taking all of their locks.
set(sharing core core29 shared shared29 conformance conformance29 gvisor projects clients bare python steps)
function(cordon_engine_suite name engine cost)
  string(REPLACE docker29 docker daemon ${engine})
  string(REGEX MATCH 29 client ${engine})
  set(locks ${name}${client})
  if(NOT locks IN_LIST sharing)
    set(locks ${sharing})
  endif()
  list(TRANSFORM locks PREPEND ${daemon}.)
  cordon_suite(${name}.${engine} ${cost} ${scripts}/on-engine.sh ${engine} ${ARGN})
  set_tests_properties(${name}.${engine} PROPERTIES RESOURCE_LOCK "${locks}")
endfunction()

# CTest lists these as "Disabled" on a machine without micromamba.
function(cordon_needs_conda name environment)
  if(NOT EXISTS ${conda}/${environment})
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

cordon_suite(unit 1 unit_tests)
cordon_suite(process 40 process_tests)
cordon_suite(lint 200 ${scripts}/lint.sh ${PROJECT_BINARY_DIR})
cordon_suite(sanitize.address 200 ${scripts}/sanitize.sh address)
cordon_suite(sanitize.thread 250 ${scripts}/sanitize.sh thread)
cordon_suite(fuzz 50 ${scripts}/fuzz.sh --unoptimized -runs=1000 -seed=1)
set_tests_properties(fuzz PROPERTIES DEPENDS sanitize.address)

set(copy_cordon --copy $<TARGET_FILE:cordon_cli>)
function(cordon_conformance name engine cost cases)
  cordon_engine_suite(${name} ${engine} ${cost} ${copy_cordon} --copy $<TARGET_FILE:conformance_tests>
                      --copy ${CMAKE_CURRENT_SOURCE_DIR}/conformance/random_files.py
                      --copy ${CMAKE_CURRENT_SOURCE_DIR}/conformance/folding_files.py
                      ./conformance_tests --gtest_filter=${cases})
  if(engine MATCHES "podman5|docker29")
    cordon_needs_conda(${name}.${engine} engines)
  endif()
endfunction()

foreach(engine podman podman-rootless docker podman5 docker29)
  cordon_conformance(core ${engine} 40 On/Core.*)
endforeach()
foreach(engine podman podman-rootless docker podman5 docker29)
  cordon_conformance(shared ${engine} 40 On/Shared.*)
endforeach()
list(APPEND slow shared.podman5 shared.docker29)
cordon_conformance(conformance podman 200 On/EachEngine.*:On/AnyEngine.*:On/FoldingDisk.*)
cordon_conformance(conformance docker 180 On/EachEngine.*:On/AsMacOs.*:On/FoldingDisk.No*)
foreach(engine podman-rootless podman5 docker29)
  cordon_conformance(conformance ${engine} 180 On/EachEngine.*)
  cordon_conformance(alone ${engine} 30 On/Alone.*)
  list(APPEND slow conformance.${engine} alone.${engine})
endforeach()
foreach(engine podman docker)
  cordon_conformance(alone ${engine} 30 On/Alone.*)
  cordon_conformance(gvisor ${engine} 30 On/Gvisor.*)
  cordon_conformance(load ${engine} 60 On/Load.*)
  list(APPEND slow load.${engine})
endforeach()
# What tests a package manager or a test runner needs only one of the engines.
cordon_engine_suite(projects podman 120 $<TARGET_FILE:projects_tests> --gtest_filter=-On/AnyEngineProject.*:On/OnBareBase.*:On/Lengthy.*:*Slowly.*:On/Named.*)
set(longest On/AnyEngineProject.Each*ManagerFetches*:On/AnyEngineProject.MavenGets*:On/AnyEngineProject.BunComes*)
cordon_engine_suite(projects docker 300 $<TARGET_FILE:projects_tests> --gtest_filter=*Project.*:On/Named.*-${longest})
cordon_engine_suite(lengthy docker 300 $<TARGET_FILE:projects_tests>
                    --gtest_filter=On/Lengthy.*:*Slowly.*:On/Reviews.*:${longest}-*NodeProject*)
set_tests_properties(lengthy.docker PROPERTIES TIMEOUT 3600)
list(APPEND slow lengthy.docker)

cordon_suite(images.base 600 ${scripts}/make-test-image.sh base ${test_base})
cordon_suite(package.make 550 ${CMAKE_CPACK_COMMAND} --config ${PROJECT_BINARY_DIR}/CPackConfig.cmake
             -B ${PROJECT_BINARY_DIR}/packages)
set_tests_properties(images.base PROPERTIES FIXTURES_SETUP base)
set_tests_properties(package.make PROPERTIES FIXTURES_SETUP packages)

find_program(CORDON_NODE node)
foreach(engine podman docker)
  cordon_engine_suite(images ${engine} 300 $<TARGET_FILE:images_tests> --gtest_filter=On/EachEngine.*)
  set_tests_properties(images.${engine} PROPERTIES FIXTURES_REQUIRED "base;packages")
  cordon_engine_suite(soak ${engine} 40 $<TARGET_FILE:soak_tests>)
  cordon_engine_suite(clients ${engine} 15 env CORDON=$<TARGET_FILE:cordon_cli>
                      CORDON_TEST_BARE=${PROJECT_BINARY_DIR}/test-bare.tar ${CORDON_NODE} --test
                      ${CMAKE_CURRENT_SOURCE_DIR}/clients/agents.test.mjs
                      ${CMAKE_CURRENT_SOURCE_DIR}/clients/mcp.test.mjs
                      ${CMAKE_CURRENT_SOURCE_DIR}/clients/schemas.test.mjs)
endforeach()

set(bare ${PROJECT_BINARY_DIR}/test-bare.tar)
cordon_suite(bare.base 450 ${scripts}/make-test-image.sh bare ${bare})
set_tests_properties(bare.base PROPERTIES FIXTURES_SETUP bare)
foreach(engine podman podman-rootless docker)
  set(on_bare ${copy_cordon} --copy ${bare} --copy $<TARGET_FILE:images_tests> ./images_tests)
  cordon_engine_suite(bare ${engine} 30 ${on_bare} --gtest_filter=On/Bare.*)
  cordon_engine_suite(tools ${engine} 400 ${on_bare} --gtest_filter=On/BareAndSlow.*)
  set_tests_properties(bare.${engine} tools.${engine} PROPERTIES FIXTURES_REQUIRED bare)
  cordon_needs_conda(tools.${engine} engines)
  list(APPEND slow tools.${engine})
endforeach()
set(python ${CMAKE_CURRENT_SOURCE_DIR}/python/run.sh ${PROJECT_BINARY_DIR})
cordon_engine_suite(python docker 100 ${python} -m "not slow")
cordon_engine_suite(python podman 300 ${python} --compile)
set_tests_properties(python.docker python.podman clients.podman clients.docker PROPERTIES FIXTURES_REQUIRED bare TIMEOUT 2400)
cordon_needs_conda(python.docker python)
cordon_needs_conda(python.podman python)
set(steps env CORDON_TEST_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1 ${PROJECT_BINARY_DIR}/python/bin/pytest
          -q -p no:cacheprovider -p no:anyio ${CMAKE_CURRENT_SOURCE_DIR}/steps)
cordon_engine_suite(steps docker 60 ${steps} -m "not slow")
cordon_engine_suite(steps podman 300 ${steps})
list(APPEND slow steps.podman)
cordon_engine_suite(clients podman-rootless 30 ${copy_cordon} --copy ${bare} --copy ${CMAKE_CURRENT_SOURCE_DIR}/clients
                    --copy ${CORDON_NODE} env CORDON=cordon CORDON_TEST_BARE=test-bare.tar ./node --test clients/agents.test.mjs)
set_tests_properties(clients.podman-rootless PROPERTIES FIXTURES_REQUIRED bare)
list(APPEND slow python.podman clients.podman-rootless)

cordon_engine_suite(ecosystems podman 600 $<TARGET_FILE:projects_tests> --gtest_filter=On/OnBareBase.*)
set_tests_properties(ecosystems.podman PROPERTIES FIXTURES_REQUIRED bare TIMEOUT 2400)
cordon_needs_conda(ecosystems.podman engines)
list(APPEND slow bare.podman-rootless ecosystems.podman)

set(servers ${PROJECT_BINARY_DIR}/servers.tar)
cordon_suite(servers.base 200 ${scripts}/make-test-image.sh servers ${servers})
set_tests_properties(servers.base PROPERTIES FIXTURES_SETUP servers)
list(APPEND slow servers.base)
foreach(engine podman podman-rootless docker)
  cordon_engine_suite(servers ${engine} 60 ${copy_cordon} --copy ${servers}
                      --copy $<TARGET_FILE:servers_tests> ./servers_tests)
  set_tests_properties(servers.${engine} PROPERTIES FIXTURES_REQUIRED servers)
  list(APPEND slow servers.${engine})
endforeach()

# Each of these starts a cluster of its own.
cordon_suite(tools.base 500 ${scripts}/make-test-image.sh tools ${PROJECT_BINARY_DIR}/test-tools.tar)
set_tests_properties(tools.base PROPERTIES FIXTURES_SETUP tools)
function(cordon_cluster_suite name cost program cases)
  cordon_suite(${name}.kubernetes ${cost} ${scripts}/with-cluster.sh ${scripts}/on-engine.sh kubernetes
               $<TARGET_FILE:${program}> --gtest_filter=${cases})
  set_tests_properties(${name}.kubernetes PROPERTIES FIXTURES_REQUIRED tools RESOURCE_LOCK cluster TIMEOUT 2400)
  cordon_needs_conda(${name}.kubernetes kubernetes)
  if(NOT EXISTS /sys/fs/cgroup/memory)
    set_tests_properties(${name}.kubernetes PROPERTIES DISABLED ON)  # Its node needs cgroup v1.
  endif()
endfunction()
cordon_cluster_suite(pod 400 cluster_tests On/Cluster.*)
# Each run takes a pod two seconds, so CI has only those of the core that differ most there.
set(core "*.Only*:*.TheSupervisorIs*:*.NoCapabilities*:*.NoHostVariable*:*.ServicesEnd*")
string(REPLACE "*." "On/Core." core "${core}")
cordon_cluster_suite(core 300 conformance_tests ${core})
cordon_cluster_suite(conformance 700 conformance_tests On/*-On/Load.*:On/Gvisor.*:On/Shared.*:On/AsMacOs.*:On/FoldingDisk.*:${core})
cordon_cluster_suite(load 300 cluster_tests On/ClusterLoad.*)
list(APPEND slow conformance.kubernetes load.kubernetes)

set(package ${CMAKE_CURRENT_SOURCE_DIR}/package)
cordon_engine_suite(package.installed podman 15 ${package}/installed.sh ${PROJECT_BINARY_DIR})
set_tests_properties(package.installed.podman PROPERTIES FIXTURES_REQUIRED packages)
cordon_suite(package.fetched 60 ${package}/fetched.sh ${conda}/boost)
cordon_suite(separate 900 ${scripts}/build-separately.sh)

# Unoptimised, since it is only linked.
cordon_suite(macos 250 ${scripts}/cross-build.sh macos-arm64 ${PROJECT_BINARY_DIR}/cross/macos-link cordon_cli
             -DCMAKE_BUILD_TYPE=None -DCORDON_SUPERVISORS=${PROJECT_BINARY_DIR}/supervisors/${CORDON_CPU})
cordon_suite(release.make 900 ${scripts}/release.sh)
cordon_engine_suite(release podman 300 ${package}/release.sh ${PROJECT_BINARY_DIR})
set_tests_properties(release.make PROPERTIES FIXTURES_SETUP release)
set_tests_properties(release.podman PROPERTIES FIXTURES_REQUIRED "release;bare")

set(vm ${CMAKE_CURRENT_SOURCE_DIR}/vm)
foreach(module apparmor selinux)
  cordon_suite(vm.${module} 1 ${scripts}/with-vm.sh ${module} ${vm}/engines.sh ${PROJECT_BINARY_DIR} On/Core.*)
endforeach()
cordon_suite(vm.portable 1 ${scripts}/with-vm.sh apparmor ${vm}/portable.sh)
cordon_suite(vm.arm64 1 ${vm}/arm64.sh)
set(machines vm.apparmor vm.selinux vm.portable vm.arm64)
# An emulator needs all the cores to keep a test's deadlines.
set_tests_properties(${machines} PROPERTIES RUN_SERIAL ON TIMEOUT 10800)
set_tests_properties(macos release.make PROPERTIES RESOURCE_LOCK cross TIMEOUT 3600)
foreach(name macos release.make release.podman)
  cordon_needs_conda(${name} engines)
endforeach()
list(APPEND slow ${machines} release.make release.podman)

# These compile the whole project again, while other suites take their share of the cores.
set_tests_properties(sanitize.address sanitize.thread separate PROPERTIES TIMEOUT 3600)
set_tests_properties(unit process core.podman PROPERTIES LABELS quick)
set_tests_properties(${slow} separate sanitize.thread package.fetched images.base
                     core.podman5 core.docker29 images.podman images.docker soak.docker
                     PROPERTIES LABELS slow)

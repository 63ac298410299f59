// The facts of a made-up host, from which a container is planned.
#pragma once

#include <sys/stat.h>

#include "policy/plan.hpp"
#include "policy/validate.hpp"
#include "support/fixture.hpp"

namespace cordon::test {

class Planning : public testing::Test {
 protected:
  policy::Plan plan() const {
    return policy::make_plan(policy::resolve(wanted), host, engine, image);
  }

  Policy wanted;
  policy::HostFacts host{.caller = {501, 20},
                         .max_open_files = 4096,
                         .max_processes = 2048,
                         .run_id = "ID",
                         .owner_token = "OWNER",
                         .cache_folder = "/cache",
                         .supervisor_path = "/cache/supervisor",
                         .fifo_path = "/cache/fifo",
                         .input_fifo_path = "/cache/input",
                         .workspace = {"/src/Acme, \"Inc\"",
                                       {1, 2, 3},
                                       {501, 20},
                                       S_IFDIR | 0755,
                                       {{"sub", {4, 5, 6}}}},
                         .tree = {.guarded = {{{"/src/Acme, \"Inc\"/.git"}, "/workspace/.git"}}},
                         .system = {{{"/usr"}, "/usr"}}};
  policy::EngineFacts engine{.program = "podman"};
  policy::ImageFacts image{.id = "IMAGE", .volumes = {"/data"}};
};

}  // namespace cordon::test

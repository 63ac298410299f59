# A job for GitLab CI. It reviews a merge request, and verifies any other commit.
#
# CORDON_RELEASE  required: the URL of the folder that has a release's archives and SHA256SUMS
# CORDON_PROFILE  the profile of .cordon.yml to run
# CORDON_ARGS     more options for cordon, one word on each line
#
# The script reads these as variables, so none is ever read as code.
cordon:
  stage: test
  image: docker.io/library/docker:28-cli
  services:
    - name: docker.io/library/docker:28-dind
      alias: docker
  variables:
    DOCKER_HOST: tcp://docker:2375
    DOCKER_TLS_CERTDIR: ""
    GIT_DEPTH: "0"
    CORDON_CACHE_POLICY: pull
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      variables:
        CORDON_CACHE_POLICY: pull-push
    - if: $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: on_success
  cache:
    key: cordon
    paths: [.cordon-store]
    policy: $CORDON_CACHE_POLICY
    when: always
  script:
    - |
      work=$(mktemp -d)
      cpu=$(uname -m | sed s/aarch64/arm64/)
      wget -q -O "$work/SHA256SUMS" "${CORDON_RELEASE:?set it to the URL of a release of Cordon}/SHA256SUMS"
      archive=$(grep -o "cordon-[0-9.]*-linux-$cpu.tar.gz" "$work/SHA256SUMS")
      wget -q -O "$work/$archive" "$CORDON_RELEASE/$archive"
      (cd "$work" && grep " $archive\$" SHA256SUMS | sha256sum -c - && tar -xzf "$archive")
    - |
      # GitLab restores a cache only into the checkout, where a commit could bring its own.
      [ -z "$(git ls-files .cordon-store)" ] || rm -rf .cordon-store
      export XDG_CACHE_HOME="$work/cache"
      mkdir -p "$work/cache/cordon" .cordon-store
      mv .cordon-store "$work/cache/cordon/store"
    - |
      branch=${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_DEFAULT_BRANCH}
      base=refs/remotes/origin/$branch
      # A fork's pipeline has the fork as its origin.
      source=origin
      if [ "${CI_MERGE_REQUEST_PROJECT_PATH:-$CI_PROJECT_PATH}" != "$CI_PROJECT_PATH" ]; then
        source=$(echo "$CI_MERGE_REQUEST_PROJECT_URL.git" | sed "s|://|://gitlab-ci-token:$CI_JOB_TOKEN@|")
        base=refs/remotes/target/$branch
      fi
      git fetch --quiet --no-tags --no-write-fetch-head "$source" "+refs/heads/$branch:$base"
      if [ -n "${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-}" ]; then
        set -- review "--base=$base" ${CORDON_PROFILE:+"--profile=$CORDON_PROFILE"}
      else
        set -- verify ${CORDON_PROFILE:+"$CORDON_PROFILE"} --junit=cordon-junit.xml "--cache-project=$CI_PROJECT_PATH"
        if [ "$CORDON_CACHE_POLICY" = pull-push ]; then
          set -- "$@" --cache=write
        else
          set -- "$@" --cache=read "--config-from=$base"
        fi
      fi
      printf '%s\n' "${CORDON_ARGS:-}" | tr -d '\r' > "$work/args"
      while IFS= read -r word; do [ -z "$word" ] || set -- "$@" "$word"; done < "$work/args"
      code=0
      "$work/${archive%.tar.gz}/bin/cordon" "$@" --build --summary=cordon-summary.md || code=$?
      find "$work/cache/cordon/store" -maxdepth 1 -name 'shared-*' -exec rm -rf {} +
      mv "$work/cache/cordon/store" .cordon-store
      rm -rf "$work"
      exit "$code"
  artifacts:
    when: always
    paths: [cordon-summary.md]
    reports:
      junit: cordon-junit.xml

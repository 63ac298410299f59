// What the benchmark's groups share.
#pragma once

#include "bench/timing.hpp"
#include "support/each_engine.hpp"

namespace cordon::bench {

using host::Argv;

/// A temporary folder, whose project "small" is the current folder.
struct Yard {
  Yard();
  Yard(const Yard&) = delete;
  Yard& operator=(const Yard&) = delete;
  ~Yard();

  /// What a careful `docker run` script would say.
  Argv bare(const Argv& rest, const std::filesystem::path& writable_project = {}) const;
  /// In the `host` image, with the binds without which that has no programs.
  Argv bare_on_host_image(const Argv& command = {"/usr/bin/true"},
                          const std::filesystem::path& writable_project = {}) const;

  const std::string cordon = test::cordon_path();
  const std::string engine;
  const std::filesystem::path root;
};

/// A pool of the default size, for as long as this lives.
class OwnPool {
 public:
  OwnPool(const Yard& yard, const Argv& options);
  OwnPool(const OwnPool&) = delete;
  OwnPool& operator=(const OwnPool&) = delete;
  ~OwnPool();

  /// Throws unless the pool serves it. The removal and the refill behind it end before the next
  /// contender's turn, and are not counted.
  static Contender serving(Contender run);
};

}  // namespace cordon::bench

// For tests that reach the store.
#pragma once

#include "support/fixture.hpp"

namespace cordon::test {

class OwnCache : public Fixture {
 protected:
  OwnCache() { ::setenv("XDG_CACHE_HOME", (root / "cache").c_str(), 1); }
  ~OwnCache() override { ::unsetenv("XDG_CACHE_HOME"); }
};

}  // namespace cordon::test

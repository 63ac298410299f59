// What a pool is asked to keep. None is started.
#include "background/pool/job.hpp"
#include "unit/own_cache.hpp"

namespace cordon::test {
namespace {

class PoolJobs : public OwnCache {
 protected:
  pool::Job job() const { return pool::make_job(wanted, wanted, options, {}); }

  Policy wanted{.workspace = workspace};
  PoolOptions options;
};

TEST_F(PoolJobs, HaveOneIdUnlessTheirContainersDiffer) {
  const std::string id = job().id;
  options.size = 5;
  options.idle_timeout = 1min;
  wanted.env = {{"A", "b"}};
  wanted.workspace = workspace / ".";
  EXPECT_EQ(job().id, id);
  wanted.limits.memory = 100_MiB;
  EXPECT_NE(job().id, id);
}

TEST_F(PoolJobs, ForAProfileHaveACopyAndServeNoOtherRun) {
  options.profile = "default";
  EXPECT_EQ(job().policy.mode, Mode::scratch);
  EXPECT_FALSE(job().serves_runs);
  wanted.max_mode = Mode::read_only;
  EXPECT_EQ(job().policy.mode, Mode::read_only);
}

TEST_F(PoolJobs, NeedASizeAndAContainer) {
  for (const std::uint32_t size : {0U, 65U}) {
    options.size = size;
    EXPECT_TRUE(has(refusal_of([&] { job(); }), "size:"));
  }
  options.size = 64;
  wanted.mode = Mode::danger_full_access;
  EXPECT_TRUE(has(refusal_of([&] { job(); }), "mode:"));
}

}  // namespace
}  // namespace cordon::test

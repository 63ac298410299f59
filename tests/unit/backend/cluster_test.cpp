// What a cluster says, and what it may do to a pod, that the test cluster cannot be made to show.
#include "backend/kubernetes/job_manifest.hpp"
#include "backend/kubernetes/pod_status.hpp"
#include "support/fixture.hpp"

namespace cordon::test {
namespace {

TEST(Quota, OnlyOneThatCanEverFitIsWaitedFor) {
  const auto waits = [](const char* requested, const char* limited) {
    return backend::standing_after(cat("pods \"p\" is forbidden: exceeded quota: q, requested: ",
                                       requested, ", used: pods=1, limited: ", limited))
               .kind == backend::Standing::Kind::waiting;
  };
  EXPECT_TRUE(waits("limits.memory=4Gi,pods=1", "limits.memory=4294967296,pods=1"));
  EXPECT_TRUE(waits("requests.cpu=900m", "requests.cpu=1"));
  EXPECT_FALSE(waits("limits.memory=4Gi,pods=1", "limits.memory=4G,pods=1"));
  EXPECT_FALSE(waits("pods=1", "pods=0"));
}

TEST(Admission, MayNotAddAMountOrAWayOut) {
  const auto added = [](const char* policy, const char* containers) {
    const auto job = document::parse(cat(
        R"({"spec": {"template": {"spec": {"dnsPolicy": )", policy,
        R"(, "containers": [{"name": "a", "volumeMounts": [{"name": "t", "mountPath": "/tmp"}]}]}}}})"));
    return backend::added_access(
               job, document::parse(cat(R"({"spec": {"containers": )", containers, "}}")))
        .value_or("nothing");
  };
  EXPECT_EQ(added("\"None\"", R"([{"name": "a"}, {"name": "mesh"}])"), "the container 'mesh'");
  EXPECT_EQ(added("null", R"([{"name": "a"}, {"name": "mesh"}])"), "nothing");
  EXPECT_EQ(
      added("null", R"([{"name": "a", "volumeMounts": [{"name": "t", "mountPath": "/token"}]}])"),
      "a mount at '/token'");
  EXPECT_TRUE(has(added("null", R"([{"name": "a", "envFrom": [{}]}])"), "variables"));
}

}  // namespace
}  // namespace cordon::test

#include "support/pools.hpp"

#include "sandbox/lease.hpp"

namespace cordon::test {

PoolStatus the_pool() {
  const auto pools = value_or_throw(list_pools());
  if (pools.size() != 1) throw std::runtime_error("there are " + counted(pools.size(), "pool"));
  return pools[0];
}

pid_t pools_process() {
  return holder_of("internal-owner", sandbox::pools_folder() / the_pool().id / "control");
}

void await_full_pools() {
  const bool are_full = eventually([] {
    const auto pools = value_or_throw(list_pools());
    return std::all_of(pools.begin(), pools.end(), [](const PoolStatus& pool) {
      return pool.in_use == 0 && pool.ready >= pool.size;
    });
  });
  if (!are_full) throw std::runtime_error("the pool was not refilled: " + the_pool().problem);
}

bool is_pooled(const document::Value& said) {
  const bool is_verdict = contains(document::serialize(said), R"("not_reached":)");
  if (is_verdict && said["commands"].items().empty()) return false;
  return (is_verdict ? said["commands"].items()[0] : said)["sandbox"]["pooled"].is_true();
}

document::Value once_pooled(const std::function<document::Value()>& run) {
  document::Value said;
  const bool was_served = eventually([&] {
    await_full_pools();
    return is_pooled(said = run());
  });
  if (!was_served) throw std::runtime_error("the pool does not serve it: " + the_pool().last_miss);
  return said;
}

bool stop_pools() {
  bool are_gone = true;
  for (const PoolStatus& pool : value_or_throw(list_pools())) {
    if (const auto cleanup = stop_pool(pool.id); cleanup && *cleanup != Cleanup::confirmed)
      are_gone = false;
  }
  return are_gone;
}

}  // namespace cordon::test

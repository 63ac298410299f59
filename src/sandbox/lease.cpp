#include "sandbox/lease.hpp"

#include "base/host/environment.hpp"
#include "base/host/log.hpp"
#include "base/model/refusal.hpp"
#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::sandbox {
namespace {

namespace fs = std::filesystem;

struct Offer {
  std::string id;
  bool has_fifo = false;
  bool has_input_fifo = false;
};

bool is_a_running_pool(const os::Fd& socket) {
  return socket && os::peer_is_same_user(socket.get()) &&
         !os::process_status(os::peer_process(socket.get())).value_or(os::ProcessStatus()).stopped;
}

}  // namespace

fs::path pools_folder() {
  return host::state_folder() / "pools";
}

std::string pool_prefix(const fs::path& project) {
  return content_hash(project.native()).substr(0, 8);
}

std::unique_ptr<Lease> Lease::take(const fs::path& project, const std::function<Shape()>& shape,
                                   const std::stop_token& stop) {
  std::optional<Shape> wanted;
  std::error_code none;
  for (fs::directory_iterator pool(pools_folder(), none); pool != fs::directory_iterator();
       pool.increment(none)) {
    if (!pool->path().filename().native().starts_with(pool_prefix(project))) continue;
    os::Fd socket = os::connect_in(pool->path(), pool_socket);
    if (!is_a_running_pool(socket)) continue;
    auto lease = std::make_unique<Lease>();
    lease->pool_.emplace(std::move(socket));
    if (!wanted) wanted = shape();
    if (!wanted->empty() && lease->ask(*wanted, stop)) return lease;
    log::debug(cat("the pool ", pool->path().filename(), " has no container for this plan"));
  }
  return nullptr;
}

bool Lease::ask(const Shape& shape, const std::stop_token& stop) {
  const auto patience = host::probe_time() / 10;
  std::vector<os::Fd> given;
  Offer offer;
  if (!pool_.value().send_call(protocol::encode(shape), {}, patience) || !succeeds([&] {
        offer = protocol::decode<Offer>(pool_.value().receive_call(given, patience, stop));
      }))
    return false;
  // Fewer arrive if this process has reached its limit.
  if (given.size() != 5U + (offer.has_fifo ? 2 : 0) + (offer.has_input_fifo ? 2 : 0)) return false;
  channel = std::make_unique<backend::Channel>(std::span(given).first<4>());
  handover = {offer.id, std::move(given[4])};
  if (offer.has_fifo) handover.fifo = {std::move(given[5]), std::move(given[6])};
  if (offer.has_input_fifo)
    handover.input_fifo = {std::move(given[given.size() - 2]), std::move(given.back())};
  return true;
}

void Lease::reject(const std::string& why) {
  log::debug(cat("the pool's container is not used: ", why));
  pool_.value().send_call(why.substr(0, 4096), {}, host::probe_time() / 10);
}

bool Lease::pool_lives() const {
  return !os::wait_readable(pool_.value().fd(), os::Clock::now());
}

Shape Taker::wanted(const std::stop_token& stop) {
  std::vector<os::Fd> none;
  Shape shape;
  succeeds([&] {
    shape = protocol::decode<Shape>(connection_.receive_call(none, host::probe_time() / 4, stop));
  });
  return shape;
}

void Taker::give(Handover handover, backend::Channel& channel) {
  std::vector<int> descriptors = channel.descriptors();
  descriptors.push_back(handover.in_use.get());
  for (const os::Pipe* ends : {&handover.fifo, &handover.input_fifo}) {
    if (ends->read) append(descriptors, {ends->read.get(), ends->write.get()});
  }
  const Offer offer{handover.id, static_cast<bool>(handover.fifo.read),
                    static_cast<bool>(handover.input_fifo.read)};
  connection_.send_call(protocol::encode(offer), descriptors, host::probe_time() / 10);
  channel.link().close_output();
}

bool Taker::wait_until_done(const std::stop_token& stop) {
  std::vector<os::Fd> none;
  while (succeeds(
      [&] { rejection_ = connection_.receive_call(none, std::chrono::milliseconds::max(), stop); }))
    continue;
  return os::wait_readable(connection_.fd(), os::Clock::now());
}

}  // namespace cordon::sandbox

#include "sandbox/lease.hpp"

#include "base/host/environment.hpp"
#include "base/host/log.hpp"
#include "base/host/stop.hpp"
#include "base/host/timing.hpp"
#include "base/os/proc.hpp"
#include "base/os/socket.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::sandbox {
namespace {

namespace fs = std::filesystem;

struct Offer {
  static constexpr protocol::Type type = protocol::Type::reply;
  std::string id;
  std::string packages_stamp;
  bool has_fifo = false;
  bool has_input_fifo = false;
};

/// False if the deadline or the stop came first.
bool wait_for_bytes(int socket, os::Clock::time_point deadline, const std::stop_token& stop) {
  const host::StopFd stopped(stop);
  std::array entries{pollfd{socket, POLLIN, 0}, pollfd{stopped.get(), POLLIN, 0}};
  return os::poll_until(entries, deadline) && entries[0].revents != 0;
}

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
    auto lease = std::make_unique<Lease>();
    lease->socket_ = os::connect_in(pool->path(), pool_socket);
    if (!is_a_running_pool(lease->socket_)) continue;
    if (!wanted) wanted = shape();
    if (!wanted->empty() && lease->ask(*wanted, stop)) return lease;
    log::debug(cat("the pool ", pool->path().filename(), " has no container for this plan"));
  }
  return nullptr;
}

bool Lease::ask(const Shape& shape, const std::stop_token& stop) {
  const auto deadline = os::Clock::now() + host::probe_time() / 10;
  protocol::Link link(os::duplicate(socket_.get()), os::duplicate(socket_.get()));
  link.outbox().add(protocol::Type::call, protocol::encode(shape));
  std::vector<os::Fd> given;
  if (!link.flush(deadline) || !wait_for_bytes(socket_.get(), deadline, stop) ||
      !os::receive_descriptors(socket_.get(), given))
    return false;
  const auto frame = link.receive(deadline);
  if (!frame) return false;
  const auto offer = frame->as<Offer>();
  // Fewer arrive if this process has reached its limit.
  if (given.size() != 5U + (offer.has_fifo ? 2 : 0) + (offer.has_input_fifo ? 2 : 0)) return false;
  channel = std::make_unique<backend::Channel>(std::span(given).first<4>());
  handover = {offer.id, offer.packages_stamp, std::move(given[4])};
  if (offer.has_fifo) handover.fifo = {std::move(given[5]), std::move(given[6])};
  if (offer.has_input_fifo)
    handover.input_fifo = {std::move(given[given.size() - 2]), std::move(given.back())};
  return true;
}

void Lease::reject(const std::string& why) {
  log::debug(cat("the pool's container is not used: ", why));
  std::string frame;
  protocol::put_frame(frame, {protocol::Type::fault, 0, std::string_view(why).substr(0, 4096)});
  os::send_some(socket_.get(), frame);
}

bool Lease::pool_lives() const {
  return !os::wait_readable(socket_.get(), os::Clock::now());
}

Taker::Taker(os::Fd socket) {
  os::Fd out = os::duplicate(socket.get());
  link_ = protocol::Link(std::move(socket), std::move(out));
}

Shape Taker::wanted(const std::stop_token& stop) {
  const auto deadline = os::Clock::now() + host::probe_time() / 4;
  try {
    const auto frame =
        wait_for_bytes(link_.input_fd(), deadline, stop) ? link_.receive(deadline) : std::nullopt;
    return frame ? protocol::decode<Shape>(frame->payload) : Shape();
  } catch (const protocol::Malformed&) {
    return {};
  }
}

void Taker::give(Handover handover, backend::Channel& channel) {
  std::vector<int> descriptors = channel.descriptors();
  descriptors.push_back(handover.in_use.get());
  for (const os::Pipe* ends : {&handover.fifo, &handover.input_fifo}) {
    if (ends->read) append(descriptors, {ends->read.get(), ends->write.get()});
  }
  const bool were_sent = os::send_descriptors(link_.output_fd(), descriptors);
  channel.link().close_output();
  if (!were_sent) return;
  link_.outbox().add(Offer{handover.id, handover.packages_stamp,
                           static_cast<bool>(handover.fifo.read),
                           static_cast<bool>(handover.input_fifo.read)});
  handover = {};
  link_.flush(os::Clock::now() + host::probe_time() / 10);
}

bool Taker::wait_until_done(const std::stop_token& stop) {
  while (link_.can_read()) {
    if (!wait_for_bytes(link_.input_fd(), os::never, stop)) return false;
    link_.transfer({link_.input_fd(), POLLIN, POLLIN}, {});
    if (const auto frame = link_.next()) rejection_ = frame->payload;
  }
  return true;
}

}  // namespace cordon::sandbox

#include "sandbox/fetch.hpp"

#include "protocol/tree_receiver.hpp"
#include "text/strings.hpp"

namespace cordon::sandbox {
namespace {

/// The supervisor was asked to keep the bounds, but its frames are not trusted.
class Download {
 public:
  Download(protocol::Fetch bounds, const TreeHandler& handler)
      : left_(std::move(bounds)), handler_(handler) {}

  void add(std::string_view bytes) {
    unread_ += bytes;
    std::string_view rest = unread_;
    while (const auto frame = protocol::take_frame(rest)) take(*frame);
    unread_.erase(0, unread_.size() - rest.size());
  }

  std::optional<protocol::TreeEnd> end;

 private:
  void take(const protocol::Frame& frame) {
    if (frame.type == protocol::Type::tree_end) {
      end = frame.as<protocol::TreeEnd>();
    } else if (frame.type == protocol::Type::tree_data) {
      if (frame.payload.size() > left_.max_bytes) throw protocol::Malformed("too many bytes came");
      left_.max_bytes -= frame.payload.size();
      handler_.on_data(frame.payload);
    } else {
      if (left_.max_files-- == 0) throw protocol::Malformed("too many files came");
      handler_.on_entry(frame.as<protocol::TreeEntry>());
    }
  }

  protocol::Fetch left_;
  const TreeHandler& handler_;
  std::string unread_;
};

}  // namespace

std::vector<std::string> fetch_tree(Session& session, const protocol::Fetch& wanted,
                                    const TreeHandler& handler, const std::stop_token& stop) {
  Download download(wanted, handler);
  std::exception_ptr failure;
  const auto take = [&](Stream stream, std::string_view bytes) {
    try {
      if (stream == Stream::out) download.add(bytes);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    return !failure;
  };
  const Result result = session.run({.argv = {"fetch"}}, {.on_output = take}, stop,
                                    {.longest = std::chrono::minutes(10), .fetch = wanted});
  if (failure) std::rethrow_exception(failure);
  if (stop.stop_requested()) throw Interrupted();
  if (!download.end)
    throw std::runtime_error(cat("the copying ", describe(result.ending), " ", result.err.text()));
  return download.end->notes;
}

Fetched fetch(Session& session, const protocol::Fetch& wanted, const std::filesystem::path& folder,
              const std::stop_token& stop) {
  protocol::TreeReceiver receiver(folder);
  std::set<std::string> paths;
  const auto begin = [&](protocol::TreeEntry entry) {
    if (entry.kind != protocol::TreeEntry::Kind::file || Glob::floating(".git").covers(entry.path))
      throw protocol::Malformed("an entry came that was not asked for");
    entry.mode = (entry.mode & 0111U) != 0 ? 0755 : 0644;
    receiver.begin(entry);
    paths.insert(entry.path);
  };
  auto notes = fetch_tree(session, wanted,
                          {begin, [&](std::string_view bytes) { receiver.write(bytes); }}, stop);
  receiver.finish();
  return {{paths.begin(), paths.end()}, std::move(notes)};
}

}  // namespace cordon::sandbox

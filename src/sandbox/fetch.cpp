#include "sandbox/fetch.hpp"

#include "protocol/tree_receiver.hpp"
#include "text/strings.hpp"

namespace cordon::sandbox {
namespace {

/// The supervisor was asked to keep the bounds, but its frames are not trusted.
class Download {
 public:
  Download(protocol::Fetch bounds, const std::filesystem::path& folder)
      : left_(std::move(bounds)), receiver_(folder) {}

  void add(std::string_view bytes) {
    unread_ += bytes;
    std::string_view rest = unread_;
    while (const auto frame = protocol::take_frame(rest)) take(*frame);
    unread_.erase(0, unread_.size() - rest.size());
  }

  std::optional<Fetched> finished;

 private:
  void take(const protocol::Frame& frame) {
    if (frame.type == protocol::Type::tree_end) {
      receiver_.finish();
      finished = {{paths_.begin(), paths_.end()}, frame.as<protocol::TreeEnd>().notes};
    } else if (frame.type == protocol::Type::tree_data) {
      if (frame.payload.size() > left_.max_bytes) throw protocol::Malformed("too many bytes came");
      left_.max_bytes -= frame.payload.size();
      receiver_.write(frame.payload);
    } else {
      begin(frame.as<protocol::TreeEntry>());
    }
  }

  void begin(protocol::TreeEntry entry) {
    if (entry.kind != protocol::TreeEntry::Kind::file || left_.max_files-- == 0 ||
        Glob::floating(".git").covers(entry.path)) {
      throw protocol::Malformed("an entry came that was not asked for");
    }
    entry.mode = (entry.mode & 0111U) != 0 ? 0755 : 0644;
    receiver_.begin(entry);
    paths_.insert(entry.path);
  }

  protocol::Fetch left_;
  protocol::TreeReceiver receiver_;
  std::string unread_;
  std::set<std::string> paths_;
};

}  // namespace

Fetched fetch(Session& session, const protocol::Fetch& wanted, const std::filesystem::path& folder,
              const std::stop_token& stop) {
  Download download(wanted, folder);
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
  if (!download.finished)
    throw std::runtime_error(cat("the copying ", describe(result.ending), " ", result.err.text()));
  return *download.finished;
}

}  // namespace cordon::sandbox

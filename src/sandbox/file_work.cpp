#include "sandbox/file_work.hpp"
#include <future>

namespace cordon::sandbox {

FileRunner file_runner(Session& session, std::string user) {
  return [&session, user = std::move(user)](const protocol::FileJob& job, const Io& io,
                                            const std::stop_token& stop) {
    return session.run({.argv = {"files"}, .user = user}, io, stop,
                       {.is_lasting = true, .longest = longest_file_work, .files = job});
  };
}

void read_bytes(const Runner& run, Stdin input,
                const std::function<void(std::string_view)>& on_bytes) {
  std::exception_ptr failure;
  const auto take = [&](Stream stream, std::string_view bytes) {
    try {
      if (stream == Stream::out && !failure) on_bytes(bytes);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    return !failure;
  };
  const Result result = run({.input = std::move(input), .on_output = take});
  if (failure) std::rethrow_exception(failure);
  if (result.succeeded()) return;
  if (std::holds_alternative<Cancelled>(result.ending)) throw Interrupted();
  if (const auto* refused = std::get_if<NotStarted>(&result.ending)) throw Refusal(refused->reason);
  if (std::holds_alternative<Exited>(result.ending))
    throw Refusal(Code::invalid_request, "in the sandbox: " + result.err.text(), "check that path");
  throw Refusal(Code::start_failed, "the copying " + describe(result.ending), "try again");
}

std::vector<std::string> read_frames(const Runner& run, Stdin input,
                                     const std::function<void(const protocol::Frame&)>& on_frame) {
  std::optional<protocol::TreeEnd> end;
  std::string unread;
  read_bytes(run, std::move(input), [&](std::string_view bytes) {
    std::string_view rest = unread.append(bytes);
    while (const auto frame = protocol::take_frame(rest)) {
      if (frame->type == protocol::Type::tree_end) {
        end = frame->as<protocol::TreeEnd>();
      } else {
        on_frame(*frame);
      }
    }
    unread.erase(0, unread.size() - rest.size());
  });
  if (!end) throw protocol::Malformed("the files did not come whole");
  return end->notes;
}

void feed(const FileRunner& run, const protocol::FileJob& job, Stdin input,
          const std::stop_token& stop) {
  read_bytes([&](const Io& io) { return run(job, io, stop); }, std::move(input),
             [](std::string_view) {});
}

void put_files(const FileRunner& run, const Producer& produce, const std::stop_token& stop) {
  os::Pipe pipe = os::make_pipe();
  auto producer = std::async(std::launch::async, [&] {
    const os::Fd end = std::move(pipe.write);
    protocol::Outbox outbox;
    protocol::TreeSender sender(outbox, protocol::drain_to(end.get(), outbox));
    produce(outbox, sender);
    sender.finish();
  });
  const auto stored = guarded([&] {
    feed(run, {.kind = protocol::FileJob::Kind::restore}, Descriptor{pipe.read.get()}, stop);
    return true;
  });
  pipe.read.reset();
  try {
    producer.get();
  } catch (const std::system_error& error) {
    if (stored || error.code() != std::errc::broken_pipe) throw;
  }
  if (stop.stop_requested()) throw Interrupted();
  value_or_throw(stored);
}

}  // namespace cordon::sandbox

// libFuzzer targets, one for each parser of untrusted bytes. CORDON_FUZZ_TARGET names the one to
// run. A parser may refuse only in its declared way, and what it accepts must hold together.
#include <sys/socket.h>

#include <cstdlib>
#include <map>
#include <set>

#include "background/journal/entry.hpp"
#include "background/journal/lines.hpp"
#include "base/host/files.hpp"
#include "base/os/socket.hpp"
#include "base/text/hash.hpp"
#include "base/text/version.hpp"
#include "check/answer.hpp"
#include "cordon/json.hpp"
#include "ecosystems/python/python.hpp"
#include "ecosystems/shell.hpp"
#include "environment/ci/suites.hpp"
#include "gateway/names.hpp"
#include "gateway/proxy.hpp"
#include "gateway/route.hpp"
#include "git/config.hpp"
#include "mcp/protocol.hpp"
#include "policy/operator_config.hpp"
#include "project/config.hpp"
#include "protocol/connections.hpp"
#include "protocol/messages.hpp"
#include "protocol/tree_receiver.hpp"
#include "sandbox/exchange.hpp"
#include "sandbox/record.hpp"
#include "verify/excerpt.hpp"
#include "verify/names/reports.hpp"
#include "verify/summaries.hpp"

#include "checkpoints/format.hpp"
#include "ecosystems/debian.hpp"
#include "serve/calls.hpp"
#include "verify/names/collector.hpp"
#include "verify/names/printed.hpp"
#include "verify/names/records.hpp"
#include "verify/review/comparison.hpp"

namespace cordon::fuzz {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

template <class Error, class Work>
void refusing_with(const Work& work) {
  try {
    work();
  } catch (const Error&) {
  }
}

template <class... Message>
void decode_as_any(const protocol::Frame& frame) {
  (refusing_with<protocol::Malformed>(
       [&] { protocol::decode<Message>(protocol::encode(frame.as<Message>())); }),
   ...);
}

void frames(std::string_view input) {
  refusing_with<protocol::Malformed>([&] {
    for (protocol::Decoder decoder; !input.empty();) {
      const std::size_t count = input.copy(decoder.space().data(), 1 + input.size() % 61);
      decoder.commit(count);
      input.remove_prefix(count);
      while (const auto frame = decoder.next()) {
        decode_as_any<protocol::Hello, protocol::Setup, protocol::Attestation, protocol::Exec,
                      protocol::ExecFailed, protocol::OutInFifo, protocol::Credit, protocol::Signal,
                      protocol::Exit, protocol::Accepted, protocol::TreeEntry, protocol::TreeEnd>(
            *frame);
      }
    }
  });
}

/// Three commands at once, whose supervisor says whatever the input does. Each gets only its own
/// bytes, and none passes without an exit frame of its own.
void streams(std::string_view input) {
  const host::TemporaryPath file;
  host::replace_file(file.get(), input, 0600);
  backend::Channel channel(
      {.argv = {"/bin/sh", "-c", R"(read -r line; exec cat "$0")", file.get()}});
  sandbox::Streams loop(channel);
  std::array<sandbox::Streams::Handle, 3> handles{sandbox::Streams::Handle(loop),
                                                  sandbox::Streams::Handle(loop),
                                                  sandbox::Streams::Handle(loop)};
  std::map<protocol::StreamId, std::string> sent;
  std::set<protocol::StreamId> exited;
  refusing_with<protocol::Malformed>([&] {
    while (const auto frame = protocol::take_frame(input)) {
      if (frame->type == protocol::Type::out) sent[frame->stream] += frame->payload;
      if (frame->type == protocol::Type::exit) exited.insert(frame->stream);
    }
  });
  for (protocol::StreamId id = 1; id <= handles.size(); ++id) {
    const Result result =
        sandbox::exchange(handles.at(id - 1), -1, {},
                          {.argv = {"\n"}, .timeout = std::chrono::seconds(10)}, {}, {}, {})
            .result;
    require(result.out.dropped > 0 || sent[id].starts_with(result.out.text()));
    require(!result.succeeded() || exited.contains(id));
  }
}

void config(std::string_view input) {
  refusing_with<document::Invalid>([&] { project::parse_config(input); });
  refusing_with<document::Invalid>([&] { policy::apply_operator_config({}, input); });
  git::clean_config(git::parse_config(input), git::Placement::moved);
  git::clean_record(input);
}

/// A line is a letter for its kind, a path and, after a blank, a link's target. Real frames would
/// spend the fuzzer's time on their lengths, which `frames` covers.
void receive_line(protocol::TreeReceiver& receiver, std::string_view line,
                  const std::string& outside) {
  using Kind = protocol::TreeEntry::Kind;
  if (line[0] == 'w') return receiver.write(line);
  const std::string text = replace_all(line.substr(1), "@", outside);
  const auto blank = std::min(text.find(' '), text.size());
  const auto kind = std::min<std::size_t>(std::string_view("fdlh").find(line[0]), 4);
  receiver.begin({.kind = static_cast<Kind>(kind),
                  .path = text.substr(0, blank),
                  .mode = 07777,
                  .link_target = text.substr(std::min(blank + 1, text.size())),
                  .hole_size = std::uint64_t{1} << (text.size() % 64)});
}

/// Whatever comes, nothing outside the root changes, and no file in it is setuid or setgid.
void trees(std::string_view input) {
  namespace fs = std::filesystem;
  const host::TemporaryPath top;
  const fs::path root = top.get() / "root";
  const fs::path outside = top.get() / "outside";
  fs::create_directories(root);
  fs::create_directory(outside);
  host::replace_file(outside / "file", "untouched", 0600);
  fs::create_hard_link(outside / "file", root / "hard");
  const auto state = [&] {
    std::string seen;
    for (const fs::path& path : {top.get(), outside, outside / "file"}) {
      const struct stat status = host::status_of(path).value();
      seen +=
          cat(status.st_mode, " ", status.st_size, " ", status.st_mtim.tv_sec, " ",
              S_ISDIR(status.st_mode) ? std::distance(fs::directory_iterator(path), {}) : 0, "\n");
    }
    return seen;
  };
  const std::string before = state();

  protocol::TreeReceiver receiver(root);
  for (const auto line : split(input.substr(0, 1024), '\n')) {
    refusing_with<std::system_error>([&] {
      refusing_with<protocol::Malformed>([&] { receive_line(receiver, line, outside); });
    });
  }
  receiver.finish();
  require(state() == before && host::read_file(outside / "file", 100) == "untouched");
  os::Beneath made(root);
  made.walk("", [&](const std::string& path, bool) {
    require((made.status(path).value().st_mode & 06000U) == 0);
    return true;
  });
}

void request(std::string_view input) {
  const auto parsed = parse_request(input);
  if (!parsed) document::parse(to_json(Result{.ending = NotStarted{parsed.error()}}));
}

void diagnostics(std::string_view input) {
  const checking::Answer answer = checking::read_answer("name", input);
  require(answer.diagnostics.empty() || answer.problems.empty());
  const CheckReport report{.detail = join(answer.problems, "\n"),
                           .diagnostics = answer.diagnostics};
  document::parse(to_json(report));
  document::parse(to_sarif(report));
}

void journals(std::string_view input) {
  refusing_with<document::Invalid>([&] { journal::serialize(journal::parse_meta(input)); });
  refusing_with<document::Invalid>([&] {
    const document::Value record = document::parse(input);
    exit_status(sandbox::from_record(document::Field(record)).ending);
  });
  journal::LineRecords lines(0);
  std::string records = lines.add(input.substr(0, input.size() / 2));
  records += lines.add(input.substr(input.size() / 2));
  records += lines.finish();
  std::string restored;
  for (const auto text : split(records, '\n')) {
    const document::Value record = document::parse(text);
    restored += record["base64"].is_null() ? record["line"].text()
                                           : from_base64(record["base64"].text()).value();
    if (record["newline"].is_null()) restored += '\n';
  }
  require(restored == input);
}

void mcp_messages(std::string_view input) {
  const auto check = [](const std::string& answer) {
    require(!contains(answer, "\n"));
    document::parse(answer);
  };
  try {
    for (const document::Value& document : mcp::parse_line(input, "").messages) {
      if (const auto message = mcp::read_message(document))
        check(mcp::response(*message, mcp::describe_server(*message, document::array())));
    }
  } catch (const rpc::Error& error) {
    check(mcp::response(error, ""));
  }
}

void serve_calls(std::string_view input) {
  try {
    const auto document = rpc::parse_line(input);
    const auto message = document ? rpc::read_message(*document) : std::nullopt;
    if (message)
      require(none_of(serve::read_call(*message).flags, [](auto& flag) {
        return contains(flag, {"\0", 1});
      }));
  } catch (const rpc::Error& error) {
    document::parse(rpc::response(error));
  }
}

/// As a head, and as the one page of another.
void checkpoint(std::string_view input) {
  refusing_with<protocol::Malformed>([&] { checkpoints::parse_head(input); });
  refusing_with<protocol::Malformed>([&] {
    const Environment parts{{"", protocol::encode(std::vector<int>())},
                            {"setting", protocol::encode(checkpoints::Setting())},
                            {"page", std::string(input)}};
    const auto read = checkpoints::parse({.pages = {"page"}, .setting = "setting"},
                                         [&](const std::string& id) { return parts.at(id); });
    for (const checkpoints::File& file : read.files)
      require(read.find(file.path) == &file && !contains(file.path, "/../"));
  });
}

void commands(std::string_view input) {
  for (const ecosystems::Call& call : ecosystems::find_calls(input))
    require(!call.program().empty());
  for (const ecosystems::Statement& statement : ecosystems::read_statements(input))
    require(!statement.text.empty());
  for (const Dialect dialect : {Dialect::semver, Dialect::pep440})
    satisfies(find_version(input), input, dialect);
  ecosystems::python::marker_holds(input, "3.11.2");
}

/// The input is each kind of file at once, and also what those include.
void workflows(std::string_view input) {
  static const host::TemporaryPath nowhere;
  std::filesystem::create_directories(nowhere.get());
  const project::Tree tree{
      [](const std::string& folder) { return std::vector{child_path(folder, "compose.yml")}; },
      [&](const std::string&) { return std::string(input); }};
  const auto suites = environment::ci::read_suites(tree, project::Files(nowhere.get()),
                                                   environment::ci::Cells::all);
  for (const environment::ci::Suite& suite : suites.all) {
    require(all_of(suite.packages,
                   [](const auto& one) { return ecosystems::debian::is_package_name(one.first); }));
    for (const project::Command& command : suite.profile.steps())
      require(importers::is_known(command.run) && !command.in.starts_with('/') &&
              !is_within(command.in, ".."));
  }
}

void reports(std::string_view input) {
  const Captured output{.head = std::string(input)};
  Verdict verdict{.detail = verification::excerpt(output), .tests = Tests()};
  verification::RunnerOutput runners(input.size() % 2 == 0);
  runners.add(Stream::out, input);
  std::move(runners).finish().no_test_ran(Exited{0});
  verification::PrintedTests printed;
  printed.add(Stream::out, input);
  std::vector<verification::Cases> all = std::move(printed).finish();
  verification::Cases& written = all.emplace_back();
  Environment versions;
  verification::Records(written, versions, "/workspace").add(input);
  refusing_with<document::Invalid>([&] { verification::add_report(written, input); });
  for (const verification::Cases& cases : all) {
    cases.for_each([&](const verification::Case& test) {
      verdict.tests->cases.push_back(verification::to_test_case(test));
    });
    require(!verification::compare({{&cases}, {&cases}}).has_failures());
  }
  document::parse(to_json(verdict));
  document::parse_xml(to_junit(verdict));
  to_markdown(verdict);
}

/// A host has one spelling, and a grant reaches nothing but what it names.
void hosts(std::string_view input) {
  const auto blank = std::min(input.find(' '), input.size());
  const auto grants = policy::parse_grants(input.substr(0, blank), policy::Grant::Access::full);
  const auto asked = policy::parse_destination(trim(input.substr(blank)), 443);
  if (!asked) return;
  require(policy::parse_destination(asked->text()) == asked);
  gateway::is_exempt(*asked, input);
  const policy::Grant* grant = policy::find_grant(grants, *asked);
  require(grant == nullptr || grant->host == asked->host ||
          (grant->is_public_only && !policy::is_address(asked->host)));
}

/// The gateway answers whatever a command sends it. With no grant, it connects to nothing.
void proxy(std::string_view input) {
  static gateway::Certificates certificates({});
  auto [inside, own] = os::socket_pair();
  os::send_some(inside.get(), input);
  ::shutdown(inside.get(), SHUT_WR);
  gateway::Tallies tallies;
  const gateway::Tallies::Watch watch(tallies);
  const gateway::Rules rules;
  gateway::Keyring keyring;
  gateway::Resolver resolver;
  const auto nobody_inside = [](const protocol::Listener&) { return os::socket_pair().first; };
  gateway::Proxy{rules, certificates, tallies, keyring, resolver, nobody_inside}.serve(
      {std::move(own), -1}, {});
  gateway::Names(rules, tallies).answer({"", std::string(input)});
  for (const HostConnection& one : watch.so_far().connections) require(!one.allowed);
}

/// The host's end of connections. Each frame is a byte each of type, stream and length,
/// and four of payload.
void connections(std::string_view input) {
  protocol::Outbox outbox;
  std::vector<os::Fd> far_ends;
  protocol::Connections ends(protocol::Connections::End::host, outbox,
                             [&](const protocol::Listener&) {
                               auto pair = os::socket_pair();
                               far_ends.push_back(std::move(pair.second));
                               return std::move(pair.first);
                             });
  for (input = input.substr(0, 600); input.size() >= 7; input.remove_prefix(7)) {
    const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(input[at]); };
    const auto type = static_cast<int>(protocol::Type::connect) + byte(0) % 6;
    refusing_with<protocol::Malformed>([&] {
      const bool opens = type == static_cast<int>(protocol::Type::connect);
      ends.take({static_cast<protocol::Type>(type), byte(1),
                 opens ? protocol::encode(protocol::Listener()) : input.substr(3, byte(2) % 5)});
    });
    std::vector<pollfd> entries;
    ends.prepare(entries);
    ::poll(entries.data(), entries.size(), 0);
    ends.transfer(entries);
  }
}

auto chosen_target() {
  const std::map<std::string, void (*)(std::string_view)> targets{{"frames", frames},
                                                                  {"streams", streams},
                                                                  {"config", config},
                                                                  {"request", request},
                                                                  {"diagnostics", diagnostics},
                                                                  {"journal", journals},
                                                                  {"mcp", mcp_messages},
                                                                  {"serve", serve_calls},
                                                                  {"checkpoint", checkpoint},
                                                                  {"tree", trees},
                                                                  {"commands", commands},
                                                                  {"workflows", workflows},
                                                                  {"reports", reports},
                                                                  {"hosts", hosts},
                                                                  {"proxy", proxy},
                                                                  {"connections", connections}};
  const char* name = std::getenv("CORDON_FUZZ_TARGET");
  return targets.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace cordon::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto target = cordon::fuzz::chosen_target();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}

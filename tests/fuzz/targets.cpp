// libFuzzer targets, one for each parser of untrusted bytes. CORDON_FUZZ_TARGET names the one to
// run. A parser may refuse only in its declared way, and what it accepts must hold together.
#include <cstdlib>
#include <map>

#include "check/answer.hpp"
#include "cordon/json.hpp"
#include "git/config.hpp"
#include "journal/entry.hpp"
#include "journal/lines.hpp"
#include "journal/record.hpp"
#include "mcp/protocol.hpp"
#include "policy/operator_config.hpp"
#include "project/config.hpp"
#include "text/hash.hpp"
#include "wire/messages.hpp"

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
void decode_as_any(const wire::Frame& frame) {
  (refusing_with<wire::Malformed>(
       [&] { wire::decode<Message>(wire::encode(frame.as<Message>())); }),
   ...);
}

void frames(std::string_view input) {
  refusing_with<wire::Malformed>([&] {
    for (wire::Decoder decoder; !input.empty();) {
      const std::size_t count = input.copy(decoder.space().data(), 1 + input.size() % 61);
      decoder.commit(count);
      input.remove_prefix(count);
      while (const auto frame = decoder.next()) {
        decode_as_any<wire::Hello, wire::Setup, wire::Attestation, wire::Exec, wire::ExecFailed,
                      wire::OutInFifo, wire::InputTaken, wire::Exit, wire::Accepted, wire::Fetch,
                      wire::TreeEntry, wire::TreeEnd>(*frame);
      }
    }
  });
}

void config(std::string_view input) {
  refusing_with<json::Invalid>([&] { project::parse_config(input); });
  refusing_with<json::Invalid>([&] { policy::apply_operator_config({}, input); });
  git::clean_config(git::parse_config(input), git::Placement::moved);
}

void request(std::string_view input) {
  const auto parsed = parse_request(input);
  if (!parsed) json::parse(to_json(Result{.ending = NotStarted{parsed.error()}}));
}

void diagnostics(std::string_view input) {
  const checking::Answer answer = checking::read_answer("name", input);
  require(answer.diagnostics.empty() || answer.problems.empty());
  const CheckReport report{.detail = join(answer.problems, "\n"),
                           .diagnostics = answer.diagnostics};
  json::parse(to_json(report));
  json::parse(to_sarif(report));
}

void journals(std::string_view input) {
  refusing_with<json::Invalid>([&] { journal::serialize(journal::parse_meta(input)); });
  refusing_with<json::Invalid>([&] {
    const json::Value record = json::parse(input);
    exit_status(journal::from_record(json::Field(record)).ending);
  });
  journal::LineRecords lines(0);
  std::string records = lines.add(input.substr(0, input.size() / 2));
  records += lines.add(input.substr(input.size() / 2));
  records += lines.finish();
  std::string restored;
  for (const auto text : split(records, '\n')) {
    const json::Value record = json::parse(text);
    restored += record["base64"].is_null() ? record["line"].text()
                                           : from_base64(record["base64"].text()).value();
    if (record["newline"].is_null()) restored += '\n';
  }
  require(restored == input);
}

void mcp_messages(std::string_view input) {
  std::string answer = "{}\n";
  try {
    if (const auto message = mcp::parse_message(input))
      answer = mcp::response(*message, mcp::describe_server(*message, json::array()));
  } catch (const mcp::RpcError& error) {
    answer = mcp::response(error);
  }
  require(answer.find('\n') == answer.size() - 1);
  json::parse(answer);
}

auto chosen_target() {
  const std::map<std::string, void (*)(std::string_view)> targets{
      {"frames", frames},           {"config", config},    {"request", request},
      {"diagnostics", diagnostics}, {"journal", journals}, {"mcp", mcp_messages}};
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

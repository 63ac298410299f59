#include "serve/calls.hpp"

#include "base/document/documents.hpp"
#include "base/text/hash.hpp"

namespace cordon::serve {
namespace {

using document::Field;
using document::Value;

struct Signature {
  std::string_view name;
  Method method;
  std::string_view required;  ///< These two are keys, with a blank between them.
  std::string_view optional;
};

constexpr Signature signatures[] = {
    {"hello", Method::hello, "protocol", ""},
    {"open", Method::open, "", "options"},
    {"close", Method::close, "sandbox", "discard"},
    {"run", Method::run, "sandbox",
     "argv shell workdir env timeout user stdin stream keep_processes tests"},
    {"read_file", Method::read_file, "sandbox path", "user max_bytes"},
    {"write_file", Method::write_file, "sandbox path data", "user"},
    {"copy_in", Method::copy_in, "sandbox host_path path", ""},
    {"copy_out", Method::copy_out, "sandbox path host_path", ""},
    {"diff", Method::diff, "sandbox", "paths"},
    {"apply", Method::apply, "sandbox", "paths branch"},
    {"update", Method::update, "sandbox", ""},
    {"checkpoint", Method::checkpoint, "sandbox name", ""},
    {"restore", Method::restore, "sandbox name", ""},
    {"checkpoints", Method::checkpoints, "sandbox", ""},
    {"verify", Method::verify, "", "options profile args"},
    {"review", Method::review, "", "options ref"}};

std::string word_of(const Field& field) {
  const Value::Kind kind = field.value().kind();
  std::string word = kind == Value::Kind::number ? field.value().text() : field.text();
  if (contains(word, {"\0", 1})) field.fail("holds a NUL character");
  return word;
}

std::string path_of(const Field& field) {
  if (field.text().empty()) field.fail("is empty");
  return word_of(field);
}

/// True is a switch, a list repeats its flag, and an object does with KEY=VALUE.
void add_flags(std::vector<std::string>& flags, const Field& option) {
  const std::string flag = "--" + replace_all(option.key(), "_", "-");
  if (flag.size() < 4 || flag[2] == '-' ||
      flag.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string::npos ||
      flag.starts_with("--help"))
    option.fail("is not an option");
  const Value::Kind kind = option.value().kind();
  if (kind == Value::Kind::boolean || kind == Value::Kind::null) {
    if (option.value().is_true()) flags.push_back(flag);
  } else if (kind == Value::Kind::array) {
    for (const Field& item : option.items()) flags.push_back(cat(flag, '=', word_of(item)));
  } else if (kind == Value::Kind::object) {
    for (const Field& member : option.members()) {
      if (contains_any(member.key(), {"=", {"\0", 1}})) member.fail("is not a name");
      flags.push_back(cat(flag, '=', member.key(), '=', word_of(member)));
    }
  } else {
    flags.push_back(cat(flag, '=', word_of(option)));
  }
}

void read_member(Call& call, const Field& field) {
  const std::string& key = field.key();
  if (key == "protocol") field.integer(protocol_version, protocol_version);
  if (key == "sandbox") call.sandbox = field.text();
  if (key == "user") call.request.user = field.text();
  if (key == "path") call.path = path_of(field);
  if (key == "host_path") call.host_path = path_of(field);
  if (key == "paths") call.paths = mapped(field.items(), path_of);
  if (key == "name" || key == "branch") call.name = path_of(field);
  if (key == "max_bytes") call.max_bytes = field.integer(0, call.max_bytes);
  if (key == "stream") call.streams = field.boolean();
  if (key == "keep_processes") call.keeps_processes = field.boolean();
  if (key == "tests") call.names_tests = field.boolean();
  if (key == "discard") call.discards = field.boolean();
  if (key == "stdin" || key == "data") {
    call.data = from_base64(field.text());
    if (!call.data) field.fail("is not base64");
  }
  if (key == "profile" || key == "ref") {
    if (path_of(field).starts_with('-')) field.fail("starts with '-'");
    call.flags.push_back(field.text());
  }
  if (key != "options") return;
  for (const Field& option : field.members()) add_flags(call.flags, option);
}

}  // namespace

Call read_call(const rpc::Message& message) {
  const auto* signature =
      std::find_if(std::begin(signatures), std::end(signatures),
                   [&](const Signature& one) { return one.name == message.method; });
  if (signature == std::end(signatures))
    throw rpc::Error(message.id, rpc::ErrorCode::method_not_found,
                     "Method not found: " + quote(message.method));
  try {
    const Field params(message.params);
    std::vector<std::string_view> keys = split(signature->required, ' ');
    for (const std::string_view key : keys) params.require(key);
    append(keys, split(signature->optional, ' '));
    params.allow_keys(keys);
    Call call{signature->method};
    for (const std::string_view key : keys) {
      if (const auto field = params.get(key)) read_member(call, *field);
    }
    if (call.method == Method::run) call.request = document::read_request(params);
    if (const auto more = params.get("args")) {
      call.flags.emplace_back("--");
      append(call.flags, mapped(more->items(), word_of));
    }
    return call;
  } catch (const document::Invalid& error) {
    throw rpc::Error(
        message.id, rpc::ErrorCode::invalid_params, error.what(),
        document::to_value(Reason{Code::invalid_request, error.what(), "correct the arguments"}));
  }
}

}  // namespace cordon::serve

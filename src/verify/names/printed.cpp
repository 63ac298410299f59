#include "verify/names/printed.hpp"

#include "base/text/colour.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"

namespace cordon::verification {

void Reader::add_line(std::string& message, std::string_view line) {
  if (message.size() < 8000) message += cat(line, '\n');
}

std::chrono::milliseconds Reader::duration_in(std::string_view text) {
  const auto end = std::min(text.find_first_not_of("0123456789."), text.size());
  const double number = std::min(parse_decimal(text.substr(0, end)).value_or(0), 1e6);
  return std::chrono::milliseconds(
      static_cast<std::int64_t>(text.substr(end).starts_with("ms") ? number : number * 1000));
}

void Reader::add(Source source, std::string_view suite, const Held& test) {
  cases.add({source, suite, test.name, test.outcome, test.duration, test.message, test.message});
}

PrintedTests::PrintedTests() {
  for (const auto make : {go_reader, cargo_reader, ctest_reader, automake_reader, tap_reader,
                          bun_reader, deno_reader})
    readers_.push_back(make());
}

void PrintedTests::add(Stream stream, std::string_view bytes) {
  constexpr std::size_t longest_read = 4096;
  std::string& line = unfinished_.at(static_cast<std::size_t>(stream));
  for (;;) {
    const auto end = bytes.find('\n');
    line += bytes.substr(0, std::min(end, longest_read - line.size()));
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    if (contains(line, "\033")) line = without_colour(line);
    line.erase(line.find_last_not_of(" \r") + 1);
    for (const auto& reader : readers_) reader->take(line);
    line.clear();
  }
}

std::vector<Cases> PrintedTests::finish() && {
  for (const Stream stream : {Stream::out, Stream::err}) add(stream, "\n");
  std::vector<Cases> all;
  for (const auto& reader : readers_) {
    reader->finish();
    if (reader->cases.started != 0) all.push_back(std::move(reader->cases));
  }
  return all;
}

}  // namespace cordon::verification

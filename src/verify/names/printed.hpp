// The runners that print each test's name in a fixed form. Pure.
#pragma once

#include <array>
#include <memory>

#include "verify/names/cases.hpp"

namespace cordon::verification {

/// Reads one runner's lines, and passes over all others.
class Reader {
 public:
  virtual ~Reader() = default;
  /// The line has no colour, and no blank at its end.
  virtual void take(std::string_view line) = 0;
  virtual void finish() {}

  Cases cases;

 protected:
  /// A test whose message may still grow.
  struct Held {
    std::string name;
    TestCase::Outcome outcome = TestCase::Outcome::passed;
    std::chrono::milliseconds duration{};
    std::string message;
  };

  /// As far as a message may go.
  static void add_line(std::string& message, std::string_view line);
  /// Of the number at the start, as in "0.25s" or "1.5ms". Without a unit it is seconds.
  static std::chrono::milliseconds duration_in(std::string_view text);
  void add(Source source, std::string_view suite, const Held& test);
};

std::unique_ptr<Reader> go_reader();
std::unique_ptr<Reader> cargo_reader();
std::unique_ptr<Reader> ctest_reader();
std::unique_ptr<Reader> automake_reader();
std::unique_ptr<Reader> tap_reader();
std::unique_ptr<Reader> bun_reader();
std::unique_ptr<Reader> deno_reader();

/// Reads a command's output as it comes.
class PrintedTests {
 public:
  PrintedTests();
  void add(Stream stream, std::string_view bytes);
  /// Of each runner that it has seen.
  std::vector<Cases> finish() &&;

 private:
  std::array<std::string, 2> unfinished_;
  std::vector<std::unique_ptr<Reader>> readers_;
};

}  // namespace cordon::verification

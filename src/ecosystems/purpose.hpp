// What a call in a CI job is for, and what stands for it in a sandbox.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "cordon/policy.hpp"
#include "ecosystems/calls.hpp"

namespace cordon::ecosystems {

using Words = std::vector<std::string>;

/// In a job's own calls, a word that the shell would expand is this and the word as it is written.
inline constexpr std::string_view as_written = "\x01";

inline bool is_literal(std::string_view word) {
  return !word.empty() && !word.starts_with(as_written);
}

/// What a step installs, besides what the manifests declare. Paths start at the workspace.
struct Wishes {
  Words system_packages;
  Words programs;
  Words versions;  ///< Of tools, as in "rust 1.80".
  Words python_requirements;
  Words python_packages;
  Words python_groups;
  Words node_packages;

  void add(const Wishes& more);
};

struct Purpose {
  enum class Kind : std::uint8_t {
    unknown,
    nothing,    ///< It prints something, or sets up what a sandbox has no use for.
    checks,     ///< Style, types, a manual, a release or a report.
    installs,   ///< The layers stand for it.
    downloads,  ///< It needs the network or root, and nothing stands for it.
    builds,
    tests,
  };

  Kind kind = Kind::unknown;
  Words inner;            ///< It only starts this call, which tells the rest.
  std::string name;       ///< It runs the script or target of this name, which tells the rest.
  std::string folder;     ///< Where it starts `inner`, from its own.
  Words instead;          ///< The same, as it works in a sandbox.
  Words compile;          ///< For a test that builds by itself: a call that only builds the same.
  bool is_usual = false;  ///< The ecosystem's own commands take its place.
  bool needs_instead = false;  ///< Its own program is absent, so a script that calls it cannot run.
  bool is_done_by_tests = false;  ///< A build that the same program's tests make anyway.
  bool works_offline = false;     ///< An install that does no harm inside a script.
  bool needs_browser = false;
  bool may_matter = false;       ///< A check whose output the tests may need.
  bool is_for_coverage = false;  ///< It is needed only if the job has no other test.
  Environment env;

  Wishes wishes;

  bool says_nothing() const { return kind == Kind::unknown && inner.empty() && name.empty(); }
};

/// In lower case, and parted at all but letters and digits.
Words words_in(std::string_view name);
/// For one such word, as "lint" or "docs".
bool names_a_check(std::string_view word);
/// For kind_by_name(): its own, and its folder's if that is for tests.
std::string name_of_script(std::string_view path);
/// By the name of a script or a target.
Purpose::Kind kind_by_name(std::string_view name);

/// From the first word after the options, of which those in `with_value` take the next word.
Words after_options(const Words& words, std::size_t start,
                    std::initializer_list<std::string_view> with_value);
/// Those that are neither options nor such values.
Words plain_arguments(const Words& words, std::size_t start,
                      std::initializer_list<std::string_view> with_value);
/// Each value of these options, as in "-r a", "--group=a" and "--with a,b".
Words values_of(const Words& words, std::initializer_list<std::string_view> options);
Words without_options(const Words& words, std::initializer_list<std::string_view> switches,
                      std::initializer_list<std::string_view> with_value);

}  // namespace cordon::ecosystems

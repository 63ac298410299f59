#include "environment/ci/sifting.hpp"

#include "ecosystems/debian.hpp"
#include "git/config.hpp"
#include "preflight/steps.hpp"
#include "protocol/codec.hpp"

namespace cordon::environment::ci {
namespace {

using ecosystems::Ecosystem;
using Kind = Purpose::Kind;

const Ecosystem* owner_of(const Call& call) {
  for (const Ecosystem* one : ecosystems::all()) {
    if (one->owns(call)) return one;
  }
  return nullptr;
}

class Sifter {
 public:
  Sifter(std::vector<Deed>& deeds, importers::Run& run, const project::Files& files)
      : deeds_(deeds), run_(run), files_(files) {}

  void sift() {
    note_absent_programs();
    note_comparisons();
    choose_tests();
    choose_builds();
  }

 private:
  static void stop(Deed& deed, std::string why, bool may_matter = false) {
    if (!deed.obstacle.empty()) return;
    deed.obstacle = std::move(why);
    deed.may_matter = may_matter;
  }

  /// A program is absent if only something that is left out has named it.
  void note_absent_programs() {
    std::set<std::string> named;
    const auto is_absent = [&](const Call& call) {
      const Words words = ecosystems::words_in(call.program());
      return !words.empty() && !contains(call.program(), "/") && owner_of(call) == nullptr &&
             !preflight::is_basic(call) &&
             ecosystems::installable_with(call.program()) == nullptr &&
             ecosystems::debian::package_with(call.program()).empty() &&
             all_of(words, [&](const std::string& word) { return named.contains(word); });
    };
    for (Deed& deed : deeds_) {
      const Ecosystem* owner = deed.calls.empty() ? nullptr : owner_of(deed.calls[0]);
      const bool has_packages = owner != nullptr && !owner->programs_of_scripts.empty();
      if (!has_packages && any_of(deed.calls, is_absent))
        stop(deed, "a step that is left out brings its program", true);
      if (deed.obstacle.empty() &&
          contains_any(replace_all(scripts_of(deed, files_), "{", ""),
                       {"$RUNNER_", "$GITHUB_WORKSPACE", "$GITHUB_ENV", "$CI_PROJECT_DIR"}))
        stop(deed, "its script needs a value that only CI has", !is_a_test(deed));
      if (deed.purpose.kind != Kind::downloads) continue;
      for (const std::string& word :
           ecosystems::words_in(cat(deed.written, ' ', deed.purpose.name)))
        named.insert(word);
    }
  }

  static bool uses_a_build_system(const Deed& deed) {
    return any_of(deed.calls, [&](const Call& call) {
      const Ecosystem* owner = owner_of(call);
      return owner != nullptr && owner->is_a_build_system &&
             (!owner->runs_other_tools || deed.purpose.name == "all");
    });
  }

  /// A script may only write what a later step compares. With git that would take in the change
  /// itself.
  void note_comparisons() {
    for (std::size_t i = 1; i < deeds_.size(); ++i) {
      Deed& before = deeds_[i - 1];
      Deed& deed = deeds_[i];
      if (!is_a_test(before) || !before.obstacle.empty() || deed.purpose.kind != Kind::checks ||
          deed.calls.empty())
        continue;
      if (is_one_of(deed.calls[0].program(), {"diff", "cmp"})) {
        deed.purpose = {.kind = Kind::tests, .name = "diff"};
        deed.obstacle.clear();
      } else if (deed.calls[0].program() == "git" &&
                 (deed.calls[0].has("--exit-code") || deed.calls[0].has("--quiet"))) {
        for (std::size_t j = i; j > 0 && is_a_test(deeds_[j - 1]); --j) {
          const std::vector<Call>& calls = deeds_[j - 1].calls;
          if (!calls.empty() && owner_of(calls[0]) == nullptr)
            stop(deeds_[j - 1], "only 'git diff' judges what it writes");
        }
      }
    }
  }

  void choose_tests() {
    const auto is_plain = [](const Deed& one) {
      return is_a_test(one) && one.obstacle.empty() && !one.purpose.is_for_coverage &&
             !one.needs_a_secret && !one.purpose.needs_browser && !is_special(one);
    };
    const auto is_the_main_one = [](const Deed& one) {
      return all_of(ecosystems::words_in(one.purpose.name), [](auto& word) {
        return is_one_of(word, {"test", "tests", "unit", "spec", "ci", "check"});
      });
    };
    const bool has_a_plain_one = any_of(deeds_, is_plain);
    const bool has_the_main_one =
        any_of(deeds_, [&](const Deed& one) { return is_plain(one) && is_the_main_one(one); });
    std::set<std::string> seen;
    bool has_tested = false;
    bool builds_again = false;
    bool follows_a_gap = false;
    for (Deed& deed : deeds_) {
      builds_again = builds_again ||
                     (has_tested && deed.purpose.kind == Kind::builds && uses_a_build_system(deed));
      if (builds_again) stop(deed, "it is for one more build of the same code");
      if (follows_a_gap) stop(deed, "it follows a step that is left out");
      follows_a_gap = follows_a_gap || (has_tested && deed.may_matter && !is_a_test(deed));
      if (!is_a_test(deed)) continue;
      deed.is_replaced = !deed.purpose.needs_browser && !is_special(deed) &&
                         !contains(deed.obstacle, "secret") &&
                         (deed.may_matter || (deed.purpose.is_usual && deed.obstacle.empty()));
      const bool is_needless =
          deed.purpose.needs_browser || is_special(deed)
              ? has_a_plain_one
              : has_the_main_one && !(deed.needs_a_secret && is_the_main_one(deed));
      if (is_needless && !is_plain(deed))
        stop(deed, deed.needs_a_secret          ? "it needs a secret"
                   : deed.purpose.needs_browser ? "it needs a browser"
                                                : "it measures or checks the same tests");
      const project::Command& command = deed.command;
      if (!seen.insert(protocol::encode(project::Command{command.run, command.in, command.env}))
               .second)
        stop(deed, "it repeats an earlier step");
      has_tested = has_tested || deed.obstacle.empty();
    }
    // Nothing after the last test can matter to it.
    const auto counts = [&](const Deed& one) {
      return is_a_test(one) && (one.obstacle.empty() || (!has_tested && one.may_matter));
    };
    const auto last = std::find_if(deeds_.rbegin(), deeds_.rend(), counts);
    for (auto deed = deeds_.rbegin(); last != deeds_.rend() && deed != last; ++deed) {
      stop(*deed, "it comes after the tests");
      deed->may_matter = false;
      deed->purpose.wishes = {};
    }
  }

  bool lacks_submodules() const {
    const std::string text = run_.submodules_source.empty() ? "" : files_.text(".gitmodules");
    return any_of(git::parse_config(text).settings, [&](const git::Setting& one) {
      return one.key == "path" && files_.is_inside(one.value.value_or("")) &&
             !files_.has(child_path(one.value.value_or(""), ".git"));
    });
  }

  void choose_builds() {
    const auto is_kept_test = [](const Deed& one) {
      return is_a_test(one) && one.obstacle.empty();
    };
    const auto is_a_gap = [&](const Deed& one) {
      return one.may_matter || (one.has_state && uses_a_build_system(one));
    };
    const auto builds = [](const Deed& one) {
      return one.purpose.kind == Kind::builds && one.obstacle.empty();
    };
    const bool is_for_a_build_system = any_of(deeds_, [&](const Deed& one) {
      return one.purpose.kind >= Kind::builds && uses_a_build_system(one);
    });
    const bool needs_a_build = any_of(deeds_, [&](const Deed& one) {
      return is_kept_test(one) && !one.calls.empty() && one.calls[0].name() == "ctest";
    });
    // Such a build is all of a piece, and the usual one is more likely to work than a part of it.
    const bool is_broken =
        is_for_a_build_system && (any_of(deeds_, is_a_gap) || lacks_submodules() ||
                                  (needs_a_build && none_of(deeds_, builds)));
    const bool is_followed = !is_broken && any_of(deeds_, is_kept_test);
    const auto builds_by_itself = [&](const Deed& one) {
      return !is_kept_test(one) || one.purpose.is_usual || one.purpose.name.empty();
    };
    const bool has_only_runners = all_of(deeds_, builds_by_itself);
    for (Deed& deed : deeds_) {
      if (!is_followed) stop(deed, "the ecosystem's own commands take the job's place");
      if (is_a_test(deed) && deed.purpose.is_usual)
        stop(deed, "the ecosystem's own commands take its place");
      if (deed.purpose.is_done_by_tests && has_only_runners) stop(deed, "the tests build the same");
      if (run_.lacks_a_build && deed.purpose.kind == Kind::unknown)
        stop(deed, "it works on another job's files");
    }
    run_.lacks_a_build = run_.lacks_a_build && none_of(deeds_, builds);
  }

  std::vector<Deed>& deeds_;
  importers::Run& run_;
  const project::Files& files_;
};

}  // namespace

void sift(std::vector<Deed>& deeds, importers::Run& run, const project::Files& files) {
  Sifter(deeds, run, files).sift();
}

bool is_a_test(const Deed& deed) {
  return deed.purpose.kind == Kind::tests;
}

bool names_a_special_build(const std::string& text) {
  return contains_any(lowercase(text),
                      {"valgrind", "sanitize=a", "sanitize=t", "sanitize=m", "sanitize=u",
                       "sanitizer=", "miri", "qemu", "+nightly", "-m32"});
}

bool is_special(const Deed& deed) {
  return names_a_special_build(deed.command.run + protocol::encode(deed.command.env));
}

std::string scripts_of(const Deed& deed, const project::Files& files) {
  std::set<std::string> paths;
  for (const Call& call : deed.calls) {
    const bool is_a_shell = is_one_of(call.name(), {"sh", "bash"}) && call.words.size() > 1;
    if (is_a_shell || contains(call.program(), "/"))
      paths.insert(project::path_from(call.folder, call.words[is_a_shell ? 1 : 0]));
  }
  std::erase_if(paths, [&](const std::string& path) { return !files.is_listed(path); });
  return join(
      mapped(paths, [&](const std::string& path) { return files.text(path).substr(0, 100'000); }),
      "\n");
}

}  // namespace cordon::environment::ci

// A first config, from the suites of CI and from what the components suggest.

#include "ecosystems/debian.hpp"
#include "environment/ci/choice.hpp"
#include "environment/resolve.hpp"
#include "project/cells.hpp"
#include "project/config.hpp"

namespace cordon::environment {
namespace {

using ci::Suite;
using project::Profile;
using Suites = std::vector<const Suite*>;

class Drafter {
 public:
  Drafter(const Facts& facts, bool reads_ci)
      : facts_(facts), all_(facts.components.found), tested_(with_own_tests(all_)) {
    if (reads_ci) choice_ = ci::choose(facts.suites.all, all_, tested_);
    if (reads_ci && facts.suites.all.empty() && facts.suites.devcontainer)
      devcontainer_ = &*facts.suites.devcontainer;
    if (reads_ci) services_ = facts.used_services;
  }

  Draft make() {
    const auto has_commands = [](const Suite* one) { return !one->profile.commands.empty(); };
    const bool has_any_test = !tested_.empty() || any_of(choice_.main, has_commands);
    if (!has_any_test) tested_ = without_tests(all_);
    if (!has_any_test && tested_.empty()) return {};
    made_ = {.config = {.components = Environment()}, .remarks = facts_.formatters};
    pass_over_untested();
    std::vector<Profile>& profiles = made_.config.profiles;
    profiles.push_back(profile_of(choice_.main, tested_));
    if (!has_any_test) {
      const ecosystems::Suggestion& first = tested_[0]->suggestion;
      if (!first.has_runner) profiles[0].tests = project::TestRule::none;
      made_.remarks.no_tests = first.no_tests;
      made_.notes.push_back(first.no_tests + ", so each verdict will say that nothing was tested");
    }
    append(profiles[0].services, services_);
    if (devcontainer_ != nullptr) {
      profiles[0].env.merge(Environment(devcontainer_->profile.env));
      add_environment(*devcontainer_);
    }
    for (const Suite* suite : choice_.main) add_environment(*suite);
    add_libraries();
    for (const Found* one : used_) {
      for (const auto& [name, value] : one->suggestion.offline_env) {
        if (profiles[0].env.emplace(name, value).second)
          made_.left_out.push_back({"the tests that are marked for the network",
                                    one->component.source, cat(name, " leaves them out")});
      }
    }
    account_for_components();
    if (facts_.extent == Extent::all_cells) add_cells();
    for (const Suite* suite : choice_.further) add_further(*suite);
    if (made_.config.components->empty() || made_.config.components->rbegin()->first.empty())
      made_.config.components.reset();
    add_remarks();
    return std::move(made_);
  }

 private:
  /// Beside others, what needs a browser or is unknown to CI is most likely not kept in order.
  void pass_over_untested() {
    const Parts before = tested_;
    std::erase_if(tested_, [&](const Found* one) {
      const auto tests_it = [&](const Suite* suite) {
        return ci::has_its_like(
            ci::tested_by(one->suggestion.needs_browser ? suite->followed : suite->tests, all_),
            *one);
      };
      const bool has_others = !choice_.main.empty() || any_of(before, [](const Found* other) {
        return !other->suggestion.needs_browser;
      });
      const char* why =
          one->suggestion.needs_browser ? "it needs a browser"
          : !choice_.main.empty() &&
                  (!facts_.named_by_ci.contains(one->component.folder) ||
                   (one->ecosystem->runs_other_tools && !one->component.folder.empty()))
              ? "CI does not run it"
              : nullptr;
      if (why == nullptr || !has_others || any_of(choice_.main, tests_it)) return false;
      reasons_[one] = why;
      return true;
    });
  }

  void use(const Found& one) {
    if (!has_item(used_, &one)) used_.push_back(&one);
    made_.config.components.value().emplace(one.component.folder, one.component.source);
  }

  /// Adds the suite's own steps, and the components that they need.
  void add_suite(Profile& profile, const Suite& suite, const Environment& env) {
    for (const auto list : {&Profile::compile, &Profile::commands}) {
      for (project::Command command : suite.profile.*list) {
        command.env.insert(env.begin(), env.end());
        (profile.*list).push_back(std::move(command));
      }
    }

    add_programs(profile, suite.wishes.programs, suite.source);
    for (const project::Service& service : suite.profile.services) {
      if (none_of(profile.services, [&](const auto& other) {
            return other.name == service.name || (other.image && other.image == service.image);
          }))
        profile.services.push_back(service);
    }
    for (const Found* one : with_needed(ci::tested_by(suite.calls, all_), all_)) {
      const auto is_its = [&](const ecosystems::Call& call) { return one->ecosystem->owns(call); };
      const bool is_called = any_of(suite.followed, is_its) || any_of(suite.builds, is_its);
      if (one->ecosystem->recipe != nullptr || is_called) use(*one);
      if (!is_called) continue;
      add_programs(profile, one->suggestion.programs, one->component.source);
      if (!one->ecosystem->is_a_build_system) add_cache(profile, *one);
    }
  }

  Profile profile_of(const Suites& suites, Parts tested) {
    Profile profile{.name = "default", .tests = project::TestRule::required};
    const bool is_one = suites.size() == 1;
    if (is_one) profile.env = suites[0]->profile.env;
    profile.env.emplace("CI", suites.empty() ? "1" : "true");
    Parts built;
    std::map<const Found*, Environment> env_of;
    for (const Suite* suite : suites) {
      const Environment env = is_one ? Environment() : suite->profile.env;
      const Parts followed = ci::tested_by(suite->followed, all_);
      const Parts replaced = ci::tested_by(suite->replaced, all_);
      for (const Found* one : ci::tested_by(suite->tests, all_)) {
        env_of.emplace(one, env);
        const bool is_run = ci::has_its_like(followed, *one);
        if (is_run && suite->lacks_a_build && !one->ecosystem->is_a_build_system)
          built.push_back(one);
        if (!is_run && tested.empty() && has_tests(*one)) tested.push_back(one);
      }
      append(run_by_ci_, followed);
      std::erase_if(tested, [&](const Found* one) {
        return ci::has_its_like(followed, *one) &&
               (one->ecosystem->is_a_build_system || !has_item(replaced, one));
      });
      if (!suite->lacks_a_build) add_suite(profile, *suite, env);
    }
    for (const Found* one : with_needed(tested, all_)) {
      const auto builds_it = [&](const Suite* suite) {
        return has_item(ci::tested_by(suite->builds, all_), one);
      };
      if (has_item(tested, one) || none_of(suites, builds_it)) built.push_back(one);
    }
    for (const Found& one : all_) {
      if (!has_item(built, &one)) continue;
      use(one);
      add_part(profile, one, has_item(tested, &one), env_of[&one]);
      if (!one.suggestion.requirements.empty())
        made_.config.python_requirements = one.suggestion.requirements;
    }
    for (const Suite* suite : suites) {
      if (suite->lacks_a_build)
        add_suite(profile, *suite, is_one ? Environment() : suite->profile.env);
    }
    return profile;
  }

  void add_environment(const Suite& suite) {
    project::Config& config = made_.config;
    const ecosystems::Wishes& wishes = suite.wishes;
    config.packages.insert(suite.packages.begin(), suite.packages.end());
    if (!config.base && &suite != devcontainer_) config.base = suite.base;
    if (!wishes.python_requirements.empty()) {
      if (!config.python_requirements) config.python_requirements.emplace();
      add_new(*config.python_requirements, wishes.python_requirements);
    }
    add_new(config.python_packages, wishes.python_packages);
    add_new(config.python_groups, wishes.python_groups);
    add_new(config.node_packages, wishes.node_packages);
    append(made_.left_out, suite.left_out);
    if (made_.remarks.env_source.empty()) made_.remarks.env_source = suite.env_source;
    if (made_.remarks.packages_source.empty())
      made_.remarks.packages_source = suite.source_of_wishes;
  }

  /// The usual build of a C project may use what any of its jobs installs.
  void add_libraries() {
    for (const Found* one : used_) {
      if (!one->ecosystem->is_a_build_system || one->ecosystem->runs_other_tools) continue;
      for (const std::string& library : one->suggestion.libraries) {
        const std::string package = ecosystems::debian::package_of_library(library);
        if (!package.empty()) made_.config.packages.emplace(package, one->component.source);
      }
      if (ci::has_its_like(run_by_ci_, *one) || choice_.left_out.empty()) continue;
      for (const Suite& suite : facts_.suites.all) {
        for (const auto& package : suite.packages) {
          const bool is_the_first = choice_.main.empty() && &suite == facts_.suites.all.data();
          if (is_the_first || package.first.ends_with("-dev"))
            made_.config.packages.insert(package);
        }
      }
    }
  }

  void leave_out(const Found& one) {
    const auto& [folder, name, source] = one.component;
    if (has_tests(one)) {
      const std::string& command = one.suggestion.commands.back();
      const char* why = reasons_.contains(&one) ? reasons_.at(&one)
                        : one.is_aside          ? "by its name it is not the product"
                                       : "another component most likely has the same tests";
      made_.left_out.push_back({command, source, why});
      if (choice_.main.empty() || reasons_.contains(&one))
        made_.notes.push_back(
            cat(quote(command), folder.empty() ? "" : " in " + quote(folder), " is left out",
                reasons_.contains(&one) ? cat(", since ", why) : "; add it if it tests more"));
    } else if (!source.empty() && (!folder.empty() || one.ecosystem->recipe == nullptr)) {
      made_.left_out.push_back({folder.empty() ? name : folder, source, one.suggestion.no_tests});
    }
  }

  void account_for_components() {
    for (const Found& one : all_) {
      const auto& [folder, name, source] = one.component;
      const auto runs_its_tests = [&](const Found* other) {
        return has_item(other->tests, one.component.folder);
      };
      const bool is_used = has_item(used_, &one);
      const bool is_tested = has_item(tested_, &one) || ci::has_its_like(run_by_ci_, one);
      if (is_used) made_.kinds.push_back(folder.empty() ? name : cat(name, " in ", quote(folder)));
      if (!is_tested && (!is_used || (has_tests(one) && !any_of(tested_, runs_its_tests))))
        leave_out(one);
      // The root's packages may be the tools of any command.
      if (one.ecosystem->recipe != nullptr && folder.empty() && !source.empty())
        made_.config.components.value().emplace(folder, source);
    }
  }

  void add_named(Profile profile, const std::string& name) {
    const ecosystems::Words taken = mapped(made_.config.profiles, &Profile::name);
    std::string plain = join(ecosystems::words_in(name), "-").substr(0, 60);
    if (plain.empty() || plain.starts_with("x-")) plain.insert(0, "job-");
    profile.name = plain;
    for (int count = 2; has_item(taken, profile.name); ++count)
      profile.name = cat(plain, "-", count);
    // The file has one list of services.
    for (project::Service& service : profile.services) {
      for (const Profile& other : made_.config.profiles) {
        const auto is_another = [&](const project::Service& one) {
          return one.name == service.name && (one.image != service.image || one.env != service.env);
        };
        if (any_of(other.services, is_another)) service.name += cat("-", taken.size() + 1);
      }
    }
    made_.config.profiles.push_back(std::move(profile));
  }

  void add_cells() {
    std::vector<Profile> cells;
    const auto add = [&](const Suites& suites) {
      Profile& cell = cells.emplace_back(profile_of(suites, tested_));
      for (const Found* one : used_) cell.env.merge(Environment(one->suggestion.offline_env));
      for (const Suite* suite : suites) {
        for (const project::Tool& tool : suite->tools) {
          if (!has_item(mapped(cell.tools, &project::Tool::name), tool.name))
            cell.tools.push_back({tool.name, tool.version});
        }
      }
    };
    add(choice_.main);
    for (std::size_t i = 0; i < choice_.main.size(); ++i) {
      for (const Suite& other : choice_.main[i]->other_cells) {
        Suites suites = choice_.main;
        suites[i] = &other;
        if (cells.size() < project::most_cells) add(suites);
        made_.config.packages.insert(other.packages.begin(), other.packages.end());
      }
    }
    if (std::all_of(cells.begin(), cells.end(),
                    [&](const Profile& one) { return one.identity() == cells[0].identity(); }))
      return;
    made_.config.profiles.clear();
    for (const Profile& profile : ci::with_matrices(cells)) add_named(profile, "default");
  }

  void add_further(const Suite& suite) {
    const Environment components = made_.config.components.value();
    const auto requirements = made_.config.python_requirements;
    Profile profile = profile_of({&suite}, {});
    made_.config.python_requirements = requirements;
    add_named(std::move(profile), suite.name);
    const std::string name = made_.config.profiles.back().name;
    if (facts_.extent == Extent::default_profile) {
      // Its packages must not keep the default profile from running.
      made_.config.components = components;
      made_.left_out.push_back(
          {"the job " + suite.name, suite.source, "it is the profile " + quote(name)});
      others_.push_back(name);
      return;
    }
    for (const auto& [package, source] : suite.packages) {
      if (!made_.config.packages.contains(package))
        made_.notes.push_back(cat("the profile ", quote(name), " may need ", package,
                                  " in environment.packages (", source, ")"));
    }
  }

  void add_remarks() {
    if (!others_.empty()) made_.config.profiles.resize(1);
    append(made_.left_out, choice_.left_out);
    for (LeftOut unread : facts_.suites.unread) {
      // It may be the very job that says how to test.
      unread.may_matter = facts_.suites.all.empty() && contains(lowercase(unread.what), "test");
      made_.left_out.push_back(std::move(unread));
    }
    append(made_.left_out, facts_.suites.mistakes);
    for (const LeftOut& mistake : facts_.suites.mistakes)
      made_.notes.push_back(cat(mistake.source, " is not used: ", mistake.why));
    std::copy_if(made_.left_out.begin(), made_.left_out.end(),
                 std::back_inserter(made_.remarks.gaps),
                 [](const LeftOut& one) { return one.may_matter; });
    const auto passed_over = mapped(facts_.components.passed_over, &Environment::value_type::first);
    if (!passed_over.empty() && choice_.main.empty())
      made_.notes.push_back(
          cat("by their names, the projects in ", ecosystems::some_of(passed_over),
              " are not the product, and are not tested; a command with 'in' adds one"));
    made_.remarks.offered = facts_.other_services;
    if (!facts_.other_services.empty() && services_.empty() &&
        facts_.extent != Extent::default_profile)
      made_.notes.push_back(
          cat("if the tests need ",
              ecosystems::some_of(mapped(facts_.other_services, &project::Service::name)),
              ", take the '# ' off the lines for services in the file that 'cordon init' writes"));
    for (const project::Service& service : facts_.other_services)
      made_.left_out.push_back(
          {"the service " + service.name, service.source, "no test has its address"});
  }

  const Facts& facts_;
  const std::vector<Found>& all_;
  Parts tested_;
  ci::Choice choice_;
  const Suite* devcontainer_ = nullptr;
  std::vector<project::Service> services_;
  std::map<const Found*, const char*> reasons_;  ///< Why its tests are left out.
  Parts used_;
  Parts run_by_ci_;
  ecosystems::Words others_;
  Draft made_;
};

}  // namespace

Draft draft(const Facts& facts) {
  Draft made = Drafter(facts, true).make();
  const ci::Suites& suites = facts.suites;
  if (suites.all.empty() && !suites.devcontainer && suites.of_compose.empty()) return made;
  try {
    // So no other file can say what .cordon.yml cannot.
    project::parse_config(project::to_yaml(made.config, made.remarks));
  } catch (const document::Invalid& error) {
    const std::string_view problem = error.what();
    made = Drafter(facts, false).make();
    made.remarks.offered.clear();
    made.notes.push_back(cat("CI's files are not used, since a config could not say the same",
                             problem.substr(std::min(problem.find(':'), problem.size()))));
  }
  return made;
}

Refusal no_project_in(const std::filesystem::path& workspace) {
  const auto names = mapped(ecosystems::all(), &ecosystems::Ecosystem::name);
  return {Code::invalid_request,
          cat(quote(workspace.native()), " holds no project of a kind that Cordon knows (",
              join(names, ", "), ")"),
          "write its test command into .cordon.yml, as in: verification: {default: {commands: "
          "[./test.sh]}}"};
}

}  // namespace cordon::environment

// GitHub's workflows, with the composite actions and reusable workflows of the same repository.
#include "ecosystems/shell.hpp"
#include "importers/actions.hpp"
#include "importers/containers.hpp"
#include "importers/expression.hpp"
#include "importers/matrix.hpp"
#include "policy/facts.hpp"
#include "project/files.hpp"

namespace cordon::importers {
namespace {

using document::object;

constexpr std::size_t cost_of_a_step = 1500;  ///< In bytes that take as long to read.

/// Empty if it does not run for a change, as one that runs only at night or for a tag.
std::string event_of(const Value& triggers) {
  Words events = mapped(triggers.members(), &document::Member::key);
  append(events, mapped(one_or_more(triggers), &Value::text));
  for (const char* event : {"pull_request", "pull_request_target", "merge_group"}) {
    const Words types = mapped(one_or_more(triggers[event]["types"]), &Value::text);
    if (has_item(events, event) && types != Words{"closed"}) return "pull_request";
  }
  const Value& push = triggers["push"];
  const bool is_for_tags = push.find("tags") != nullptr && push.find("branches") == nullptr &&
                           push.find("branches-ignore") == nullptr;
  return triggers.is_null() || (has_item(events, "push") && !is_for_tags) ? "push" : "";
}

Contexts contexts_for(const std::string& event) {
  const bool is_a_push = event == "push";
  const Value happening =
      object({{"pull_request", is_a_push ? Value() : object({{"draft", false}, {"*", unknown}})},
              {"inputs", nullptr},
              {"*", unknown}});
  return {{"github", object({{"event_name", event},
                             {"ref", is_a_push ? "refs/heads/main" : "refs/pull/1/merge"},
                             {"ref_type", "branch"},
                             {"sha", "HEAD"},
                             {"run_id", "1"},
                             {"run_number", "1"},
                             {"run_attempt", "1"},
                             {"workspace", policy::inside::workspace},
                             {"event", happening},
                             {"token", secret},
                             {"*", unknown}})},
          {"runner", object({{"os", "Linux"},
                             {"arch", "X64"},
                             {"temp", "/tmp"},
                             {"debug", nullptr},
                             {"*", unknown}})},
          {"secrets", secret},
          {"strategy", object({{"job-index", 0}, {"*", unknown}})},
          {"inputs", object()},
          {"steps", object({{"*", unknown}})},
          {"matrix", object()},
          {"env", object()}};
}

/// The path in the repository of what `uses` names, if it is there.
std::optional<std::string> local_path(const std::string& uses) {
  if (!uses.starts_with("./") && !uses.starts_with("$/")) return std::nullopt;
  return project::path_from("", uses.substr(2));
}

Value inputs_for(const Value& declared, Value given, const Contexts& contexts, Reading& reading) {
  if (given.members().empty()) given = object();
  for (const auto& [name, input] : declared.members()) {
    if (given.find(name) == nullptr)
      given.add(name, interpolated(input["default"], contexts, reading));
  }
  return given;
}

Value as_value(const Environment& env) {
  Value made = object();
  for (const auto& [name, value] : env) made.add(name, value);
  return made;
}

class RunReader {
 public:
  RunReader(Reading& reading, std::string file) : reading_(reading), file_(std::move(file)) {}

  Run read(const Value& job, Contexts contexts) {
    const Value& workflow = reading_.yaml(file_);
    for (const Value* holder : {&workflow, &job}) {
      add_variables(run_.env, (*holder)["env"], contexts);
      if (holder->find("env") != nullptr) run_.env_source = source_of(file_, (*holder)["env"]);
    }
    add_containers(job, contexts);
    Step usual;
    std::string shell;
    for (const Value* holder : {&workflow, &job}) {
      const Value defaults = put_in((*holder)["defaults"]["run"], contexts);
      if (!defaults["shell"].is_null()) shell = defaults["shell"].text();
      if (!defaults["working-directory"].is_null()) usual.in = defaults["working-directory"].text();
    }
    add_steps(file_, job["steps"], contexts, usual, shell, 0);
    return std::move(run_);
  }

 private:
  Value put_in(const Value& value, const Contexts& contexts) {
    return interpolated(value, contexts, reading_);
  }

  void add_variables(Environment& env, const Value& given, Contexts& contexts) {
    if (given.is_null()) return;
    Environment all = run_.env;
    for (const auto& [name, value] : variables_in(put_in(given, contexts))) env[name] = value;
    for (const auto& [name, value] : env) all[name] = value;
    reading_.spend(contexts["env"] = as_value(all));
  }

  void add_containers(const Value& job, Contexts& contexts) {
    const Value container = put_in(job["container"], contexts);
    const std::string image = container.text() + container["image"].text();
    if (!image.empty()) take_image(run_, image, source_of(file_, container));
    if (!container["options"].is_null() || !container["volumes"].is_null())
      run_.left_out.push_back({"the container's options and volumes", source_of(file_, container),
                               "a repository cannot give those"});
    add_variables(run_.env, job["container"]["env"], contexts);
    Value ports = object();
    const Value services = put_in(job["services"], contexts);
    for (const auto& [name, given] : services.members()) {
      Container one{.name = name,
                    .image = given.text() + given["image"].text(),
                    .source = source_of(file_, given),
                    .env = variables_in(given["env"]),
                    .command = given["command"],
                    .ports = mapped(given["ports"].items(), &Value::text),
                    .has_own_files = !given["volumes"].items().empty()};
      one.take_options(given["options"].text());
      Value numbers = object();
      for (const std::string& port : one.ports) {
        const std::string plain = port.substr(0, port.find('/'));
        numbers.add(plain.substr(plain.rfind(':') + 1), plain.substr(0, plain.find(':')));
      }
      ports.add(name, object({{"ports", numbers}, {"*", unknown}}));
      if (!one.image.empty()) add_service(run_, one);
    }
    contexts["job"] = object({{"services", ports}, {"status", "success"}, {"*", unknown}});
  }

  /// `outer` has what the steps get from the job, or from the step that uses their action.
  void add_steps(const std::string& file, const Value& steps, Contexts contexts, const Step& outer,
                 const std::string& usual_shell, int depth) {
    for (const Value& given : steps.items()) {
      reading_.spend(cost_of_a_step);
      reading_.spend(contexts["env"]);
      const Value env_before = contexts["env"];
      Step step = outer;
      add_variables(step.env, given["env"], contexts);
      reading_.spend(given["if"]);
      const bool runs = may_hold(given["if"], contexts);
      if (runs) {
        // A later step may fail for it.
        const auto reads_outcome = [&](const Value& other) {
          return contains(other["if"].text(), cat("steps.", given["id"].text(), ".outcome"));
        };
        step.may_fail |= is_surely_true(put_in(given["continue-on-error"], contexts)) &&
                         none_of(steps.items(), reads_outcome);
        if (given.find("uses") != nullptr) add_use(file, given, contexts, step, depth);
        if (given.find("run") != nullptr) add_run(file, given, contexts, step, usual_shell);
      }
      contexts["env"] = env_before;
      if (runs && given.find("run") != nullptr)
        note_what_it_sets(given["id"].text(), run_.steps.back().run, contexts);
    }
  }

  /// A script's lines such as: echo "name=value" >> $GITHUB_OUTPUT
  void note_what_it_sets(const std::string& id, const std::string& script, Contexts& contexts) {
    Value outputs = object({{"*", unknown}});
    for (const auto line : split(script, '\n')) {
      const auto segments = contains(line, "$GITHUB_") ? ecosystems::read_segments(line)
                                                       : std::vector<ecosystems::Segment>(1);
      if (segments[0].words.size() != 2 || !contains(segments[0].words[1].text, "=")) continue;
      const ecosystems::ShellWord& word = segments[0].words[1];
      const std::string name = word.text.substr(0, word.text.find('='));
      if (contains(line, "GITHUB_OUTPUT") && !word.is_expanded && line.starts_with("echo"))
        outputs.add(name, word.text.substr(name.size() + 1));
      if (!contains(line, "GITHUB_ENV")) continue;
      Environment env = variables_in(contexts["env"]);
      env[name] = cat("${", name, "}");
      reading_.spend(contexts["env"] = as_value(env));
    }
    if (!id.empty())
      reading_.spend(contexts["steps"].add(id, object({{"outputs", outputs}, {"*", unknown}})));
  }

  void add_run(const std::string& file, const Value& given, const Contexts& contexts, Step step,
               const std::string& usual_shell) {
    step.run = put_in(given["run"], contexts).text();
    if (given.find("working-directory") != nullptr)
      step.in = put_in(given["working-directory"], contexts).text();
    step.in = folder_in_checkout(step.in);
    const std::string shell =
        given.find("shell") != nullptr ? put_in(given["shell"], contexts).text() : usual_shell;
    if (!is_one_of(base_name(shell.substr(0, shell.find(' '))), {"", "bash", "sh"}))
      step.left_out = {step.run, source_of(file, given["run"]), "its shell is not bash", true};
    run_.add_script(file, given["run"], std::move(step));
  }

  std::string folder_in_checkout(const std::string& folder) const {
    const std::string top = project::path_from(policy::inside::workspace, checkout_);
    const std::string whole = project::path_from(policy::inside::workspace, folder);
    if (!is_known(whole) || !is_within(whole, top)) return std::string(unknown);
    return whole.substr(std::min(top.size() + 1, whole.size()));
  }

  void add_use(const std::string& file, const Value& given, Contexts contexts, Step step,
               int depth) {
    reading_.spend(contexts["matrix"]);
    reading_.spend(contexts["steps"]);
    const Action action{given["uses"].text(), put_in(given["with"], contexts), file, given.line};
    if (action.is_the_checkout()) checkout_ = action.inputs["path"].text();
    const auto folder = local_path(action.uses);
    for (const char* name : {"action.yml", "action.yaml"}) {
      const std::string path = child_path(folder.value_or(""), name);
      if (!folder || reading_.yaml(path)["runs"]["using"].text() != "composite") continue;
      if (depth >= Reading::deepest_include)
        throw document::Invalid(cat("actions use each other more than ", depth, " deep"));
      Value texts = object();
      const Value inputs =
          inputs_for(reading_.yaml(path)["inputs"], action.inputs, contexts, reading_);
      for (const auto& [key, value] : inputs.members()) texts.add(key, value.text());
      contexts["inputs"] = texts;
      contexts["github"] = with_action_path(contexts["github"], *folder);
      step.env["GITHUB_ACTION_PATH"] = child_path(policy::inside::workspace, *folder);
      step.in.clear();
      return add_steps(path, reading_.yaml(path)["runs"]["steps"], contexts, step, "", depth + 1);
    }
    step.in = folder_in_checkout(action.folder());
    add_action(run_, action, std::move(step), reading_);
  }

  static Value with_action_path(const Value& github, const std::string& folder) {
    Value made = object({{"action_path", child_path(policy::inside::workspace, folder)}});
    for (const auto& [key, value] : github.members()) made.add(key, value);
    return made;
  }

  Reading& reading_;
  std::string file_;
  Run run_;
  std::string checkout_;  ///< Where the job puts the repository.
};

/// How a workflow is started: by an event, or by one cell of a job that uses it.
struct Start {
  Contexts contexts;
  Values values;
};

class JobReader {
 public:
  explicit JobReader(Reading& reading) : reading_(reading) {}

  void add_workflow(const std::string& file, const std::vector<Start>& starts, const Job& caller,
                    int depth) {
    if (depth > Reading::deepest_include)
      throw document::Invalid(cat("workflows use each other more than ", depth - 1, " deep"));
    for (const auto& [name, given] : reading_.yaml(file)["jobs"].members()) {
      const Job job{name, cat(caller.title, ' ', caller.name, ' ', given["name"].text()),
                    source_of(file, given), caller.is_for_pull_requests};
      reading_.spend(job.title.size());
      reading_.attempt(job.source, [&, &text = given] { add_job(file, text, job, starts, depth); });
    }
  }

  std::vector<Job> jobs;

 private:
  std::vector<Start> cells_from(const Value& given, const std::vector<Start>& starts) {
    std::vector<Start> cells;
    for (const Start& start : starts) {
      reading_.spend(given["if"]);
      if (!may_hold(given["if"], start.contexts)) continue;
      const Value matrix = interpolated(given["strategy"]["matrix"], start.contexts, reading_);
      for (const Value& values : cells_of(matrix, reading_)) {
        for (const auto& context : start.contexts) reading_.spend(context.second);
        Start& cell = cells.emplace_back(start);
        cell.contexts["matrix"] = values;
        append(cell.values, values_of(values));
      }
      if (cells.size() > Reading::most_cells)
        throw document::Invalid(cat("it has more than ", Reading::most_cells, " cells"));
    }
    return cells;
  }

  void add_job(const std::string& file, const Value& given, Job job,
               const std::vector<Start>& starts, int depth) {
    std::vector<Start> cells = cells_from(given, starts);
    if (const auto other = local_path(given["uses"].text())) {
      const Value& declared = reading_.yaml(*other)["on"]["workflow_call"]["inputs"];
      for (Start& cell : cells) {
        const Value inputs = interpolated(given["with"], cell.contexts, reading_);
        cell.contexts["inputs"] = inputs_for(declared, inputs, cell.contexts, reading_);
      }
      return add_workflow(*other, cells, job, depth + 1);
    }
    if (!given["uses"].is_null() && !cells.empty())
      return reading_.unread.push_back(
          {"the job " + job.name, job.source, "its workflow is another repository's"});
    for (Start& cell : cells) {
      const Values labels = values_of(interpolated(given["runs-on"], cell.contexts, reading_));
      const std::string machine = lowercase(join(mapped(labels, &Values::value_type::second), " "));
      if (contains_any(machine, {"windows", "macos", "mac-", "win-"})) continue;
      if (contains(machine, "arm")) cell.values.emplace_back("runs-on", "arm");
      if (is_surely_true(interpolated(given["continue-on-error"], cell.contexts, reading_)))
        cell.values.emplace_back("continue-on-error", "next");
      job.cells.push_back(
          {cell.values, [&reading = reading_, file, &given, contexts = cell.contexts] {
             return RunReader(reading, file).read(given, contexts);
           }});
    }
    if (!job.cells.empty()) jobs.push_back(std::move(job));
  }

  Reading& reading_;
};

}  // namespace

std::vector<Job> github_jobs(Reading& reading) {
  JobReader reader(reading);
  for (const std::string& file : reading.list(".github/workflows")) {
    if (!file.ends_with(".yml") && !file.ends_with(".yaml")) continue;
    reading.attempt(file, [&] {
      const std::string event = event_of(reading.yaml(file)["on"]);
      const Job caller{.title = std::string(base_name(file)),
                       .is_for_pull_requests = event != "push"};
      if (!event.empty()) reader.add_workflow(file, {{contexts_for(event)}}, caller, 0);
    });
  }
  return std::move(reader.jobs);
}

}  // namespace cordon::importers

#include "verify/names/command.hpp"

#include "base/host/environment.hpp"
#include "base/text/utf8.hpp"
#include "verify/names/collector.hpp"
#include "verify/verdict.hpp"

namespace cordon::verification {

Result run_and_name_tests(environment::Sandbox& sandbox, Request request, Io io,
                          sandbox::RunOptions options, int file, const std::stop_token& stop) {
  const std::size_t earlier_warnings = sandbox.warnings.size();
  Collector collector(sandbox, false, stop, host::new_id());
  preflight::Step step;
  try {
    const bool is_script = request.argv == shell(request.argv.back()).argv;
    const project::Command command{is_script ? request.argv.back() : shell_words(request.argv)};
    step = preflight::read_steps({command}, sandbox.plan.files()).at(0);
    collector.begin(request, step);
  } catch (const std::exception& error) {
    return sandbox.session.refused(error);
  }
  RunnerOutput runners(step.may_go_on(), step.reruns);
  io.on_output = [&, callers = io.on_output](Stream stream, std::string_view bytes) {
    runners.add(stream, bytes);
    collector.add_output(stream, bytes);
    return !callers || callers(stream, bytes);
  };
  Result result = sandbox.session.run(request, io, stop, std::move(options));
  try {
    collector.end(step, result, std::move(runners).finish());
    Verdict verdict{.tests = collector.tests()};
    if (verdict.tests) {
      collector.cases.for_each(
          [&](const Case& test) { verdict.tests->cases.push_back(to_test_case(test)); });
      write_json(to_value(verdict)["tests"], {&verdict, 1}, [&](std::string_view piece) {
        os::write_all(file, piece, "cannot write the tests");
      });
    }
  } catch (const std::exception& error) {
    result.warnings.push_back(cat("the tests' names were not read: ", error.what()));
  }
  for (std::size_t i = earlier_warnings; i < sandbox.warnings.size(); ++i)
    result.warnings.push_back(sandbox.warnings[i]);
  sandbox.warnings.resize(earlier_warnings);
  return result;
}

}  // namespace cordon::verification

// Runs its argument in the current repository, under the operator's policy.
#include <cordon/cordon.hpp>
#include <iostream>

int main(int argc, char** argv) {
  const auto policy = cordon::load_operator_policy();
  if (argc != 2 || !policy) return 125;
  const cordon::Result result =
      cordon::run(*policy, {.argv = {"sh", "-c", argv[1]}}, {.input = ""});
  std::cout << result.out.text() << cordon::outcome_name(result.ending) << '\n';
  if (!result.succeeded()) std::cerr << cordon::describe(result.ending) << '\n';
  return cordon::exit_status(result.ending);
}

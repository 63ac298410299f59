#include "git/own_repository.hpp"

#include <unistd.h>

#include "base/text/strings.hpp"

namespace cordon::git {

OwnRepository::OwnRepository(std::stop_token stop) : stop_(std::move(stop)) {
  if (!host::find_program("git"))
    throw Refusal(Code::start_failed, "a patch is made by git, which is not on PATH",
                  "install git");
  fs::create_directories(folder_.get() / "tree");
  repository_ = make_empty(folder_.get() / "tree", folder_.get() / "git");
}

std::string OwnRepository::run(const host::Argv& arguments, int input,
                               const std::function<void(std::string_view)>& on_out) const {
  if (input >= 0) ::lseek(input, 0, SEEK_SET);
  const Environment no_settings{{"GIT_CONFIG_GLOBAL", "/dev/null"},
                                {"GIT_CONFIG_NOSYSTEM", "1"},
                                {"GIT_ATTR_NOSYSTEM", "1"},
                                {"GIT_FLUSH", "0"},
                                {"HOME", folder_.get()},
                                {"XDG_CONFIG_HOME", folder_.get()}};
  auto done = host::capture(command(repository_, arguments, no_settings),
                            {.timeout = std::chrono::minutes(10),
                             .stop = stop_,
                             .max_out = SIZE_MAX / 2,
                             .input = input,
                             .on_out = on_out});
  if (done.ok() || done.status == 1) return std::move(done.out);
  throw std::runtime_error(cat("git failed: ", done.status ? trim(done.err) : "it took too long"));
}

}  // namespace cordon::git

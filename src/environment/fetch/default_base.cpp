#include "environment/fetch/default_base.hpp"

#include "backend/backend.hpp"
#include "backend/engine/images.hpp"
#include "backend/engine/replies.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::environment {

std::string default_base(const Policy& policy, const backend::EngineFacts& engine,
                         const std::vector<ecosystems::Recipe>& recipes,
                         const std::stop_token& stop) {
  // The first is the base of all. Rust's has settings that a copy would lose, and Python needs the
  // libraries that its own image and Rust's have. Each keeps its tools in /usr/local.
  std::vector<std::string> bases;
  for (const char* kind : {"/rust:", "/python:", "/golang:", "/node:"}) {
    for (const ecosystems::Recipe& recipe : recipes) {
      if (contains(recipe.default_base, kind)) bases.push_back(recipe.default_base);
    }
  }
  std::string file;
  std::string ids;
  for (const std::string& base : bases) {
    ids += backend::require_image(engine, base, Pull::missing, stop).id;
    file += file.empty() ? cat("FROM ", base, '\n')
                         : cat("COPY --from=", base, " /usr/local /usr/local\n");
  }
  if (bases.size() == 1) return bases[0];
  if (!backend::abilities(policy).keeps_images) {
    throw Refusal(Code::image_missing, cat("a cluster cannot join ", join(bases, " and ")),
                  "make one image with all of those tools");
  }
  // Without a new ld.so.cache, Python would not find its own library.
  file += "ENV PATH=${PATH}:/usr/local/go/bin LD_LIBRARY_PATH=/usr/local/lib\n";
  std::string name = "localhost/cordon-tools:" + content_hash(file + ids);
  if (backend::inspect_image(engine, name, stop)) return name;

  log::info("joining " + join(bases, " and "));
  const host::TemporaryPath context;
  std::filesystem::create_directory(context.get());
  host::replace_file(context.get() / "Dockerfile", file, 0644);
  const auto done = backend::ask(engine, {"build", "--force-rm", "--tag=" + name, context.get()},
                                 {.timeout = std::chrono::minutes(30), .stop = stop});
  if (!done.ok()) {
    throw Refusal(Code::image_missing,
                  cat("cannot join ", join(bases, " and "), ": ", backend::gist(done.err)),
                  "check that the engine can build images");
  }
  return name;
}

}  // namespace cordon::environment

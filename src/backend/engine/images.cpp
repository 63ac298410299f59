#include "backend/engine/images.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <ctime>
#include <functional>
#include <memory>
#include <string>

#include "backend/engine/argv.hpp"
#include "backend/engine/public_etc.hpp"
#include "backend/engine/replies.hpp"
#include "backend/engine/service_files.hpp"
#include "backend/leftovers.hpp"
#include "base/host/environment.hpp"
#include "base/host/files.hpp"
#include "base/host/log.hpp"
#include "base/host/supervisor_file.hpp"
#include "base/model/names.hpp"
#include "base/os/fd.hpp"
#include "base/os/proc.hpp"
#include "base/os/special_files.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"
#include "base/text/utf8.hpp"
#include "cordon/policy.hpp"

namespace cordon::backend {
namespace {

using Files = std::map<std::string, std::string>;

std::string image_key(const EngineFacts& engine, const std::string& name) {
  return cat("image\n", engine_key(engine.program), '\n', name);
}

std::string stamp_key(const EngineFacts& engine, const std::string& name) {
  return "stamp of " + image_key(engine, name);
}

void pull_image(const EngineFacts& engine, const std::string& name, const std::stop_token& stop) {
  log::info(cat("pulling ", name));
  const auto pulled =
      ask(engine, {"pull", "--quiet", name}, {.timeout = std::chrono::minutes(30), .stop = stop});
  if (pulled.ok()) return;
  throw Refusal(Code::image_missing,
                cat("image ", quote(name), " could not be pulled: ",
                    pulled.status ? gist(pulled.err) : "no end in 30 minutes"),
                "check the name, and that the registry can be reached");
}

/// An image's layer: a tar archive in memory. Paths are absolute. Failures throw.
class ImageArchive {
 public:
  // GNU's format takes names as bytes, whatever the locale.
  ImageArchive() : file_(os::memory_file("")), archive_(archive_write_new(), archive_write_free) {
    check(archive_write_set_format_gnutar(archive_.get()) == ARCHIVE_OK &&
          archive_write_open_fd(archive_.get(), file_.get()) == ARCHIVE_OK);
  }

  void file(const std::string& path, std::string_view content, unsigned mode = 0644) {
    add(path, AE_IFREG | mode, {}, content);
  }

  void folder(const std::string& path, unsigned mode = 0755, User owner = {}) {
    add(path, AE_IFDIR | mode, owner, {});
  }

  void link(const std::string& path, const std::string& target) {
    add(path, AE_IFLNK | 0777U, {}, {}, target.c_str());
  }

  /// The archive, open for reading. This ends the layer.
  os::Fd pack() {
    check(archive_write_close(archive_.get()) == ARCHIVE_OK);
    ::lseek(file_.get(), 0, SEEK_SET);
    return std::move(file_);
  }

 private:
  void add(const std::string& path, unsigned mode, User owner, std::string_view content,
           const char* target = nullptr) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_copy_pathname(entry.get(), path.c_str() + 1);
    archive_entry_set_mode(entry.get(), mode);
    archive_entry_set_uid(entry.get(), owner.uid);
    archive_entry_set_gid(entry.get(), owner.gid);
    archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
    archive_entry_set_size(entry.get(), std::ssize(content));
    if (target != nullptr) archive_entry_copy_symlink(entry.get(), target);
    check(archive_write_header(archive_.get(), entry.get()) == ARCHIVE_OK);
    if (!content.empty())
      check(archive_write_data(archive_.get(), content.data(), content.size()) ==
            std::ssize(content));
  }

  void check(bool succeeded) const {
    if (succeeded) return;
    const char* cause = archive_error_string(archive_.get());
    throw std::runtime_error(cat("cannot pack an image's layer: ", cause != nullptr ? cause : ""));
  }

  os::Fd file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

constexpr std::chrono::minutes patience{5};

void must_succeed(const host::Completed& done, std::string_view step) {
  if (done.ok()) return;
  throw Refusal(Code::start_failed,
                cat("cannot prepare the image (", step,
                    "): ", done.status ? gist(done.err) : "no answer in time"),
                "check that the engine can store images");
}

ImageFacts find_or_make(const EngineFacts& engine, const std::string& name, Freshness freshness,
                        const std::stop_token& stop, const std::function<void()>& make) {
  const auto known = [&] {
    return freshness == Freshness::cached ? recall_image(engine, name) : std::nullopt;
  };
  if (auto image = known()) return *std::move(image);
  // Many first runs may start at once. One makes the image, and the others then find it.
  const os::Fd lock = host::lock_file(host::cache_folder() / "images.lock", stop);
  if (auto image = known()) return *std::move(image);
  if (auto image = inspect_image(engine, name, stop)) return *std::move(image);
  make();
  return require_image(engine, name, Pull::never, stop);
}

/// A container that is made only to become an image. Its steps are not cancelled: a client that is
/// killed can leave half a container behind.
class Draft {
 public:
  Draft(const EngineFacts& engine, const std::string& owner, const host::Argv& rest)
      : engine_(engine), watch_(engine, id_) {
    host::Argv create = draft_arguments(engine, id_, owner);
    append(create, rest);
    const auto done = ask(engine, create, {.timeout = patience});
    if (!done.ok()) remove();
    must_succeed(done, "create");
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { remove(); }

  std::string name() const { return container_name(id_); }
  /// `source` is a folder, or "-" for the archive at `input`.
  host::Completed copy(const std::string& source, const std::string& target, int input = -1) const {
    host::Argv arguments{"cp", source, cat(name(), ":", target)};
    if (engine_.kind == EngineFacts::Kind::podman)
      arguments.insert(arguments.begin() + 1, "--archive=false");
    return ask(engine_, arguments, {.timeout = patience, .input = input});
  }
  void commit(const std::string& image) const {
    must_succeed(ask(engine_, {"commit", name(), image}, {.timeout = 3 * patience}), "commit");
  }

 private:
  void remove() const {
    succeeds([this] {
      if (ask(engine_, remove_arguments(engine_, name())).ok()) watch_.container_has_gone();
    });
  }

  const EngineFacts& engine_;
  std::string id_ = host::new_id();
  LeftoverWatch watch_;
};

Files links_of(const policy::Plan& plan) {
  Files links = plan.additions.packages ? plan.additions.packages->links : Files();
  links.insert(plan.etc_links.begin(), plan.etc_links.end());
  return links;
}

Files host_links() {
  Files links{{"/etc/mtab", "../proc/self/mounts"}};
  for (const char* path : {"/bin", "/sbin", "/lib", "/lib32", "/lib64"}) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (!not_a_link) links[path] = target;
  }
  return links;
}

}  // namespace

Inspection::Inspection(const EngineFacts& engine, std::string name, const std::stop_token& stop)
    : engine_(engine),
      name_(std::move(name)),
      stamp_(stamp_of_images(engine)),
      capture_(engine_command(engine, {"image", "inspect", name_}), {.stop = stop}) {}

std::optional<ImageFacts> Inspection::finish() {
  const host::Completed answer = capture_.finish();
  auto image = answer.ok() ? parse_image(answer.out) : std::nullopt;
  if (image && !stamp_.empty()) remember_bytes(stamp_key(engine_, name_), stamp_ + image->id);
  const auto known = recall_image(engine_, name_);
  if (image && known && known->id == image->id) return image;
  forget(image_key(engine_, name_));
  // Docker exits with 1 for a missing image and a dead daemon alike.
  if (!image && answer.status && says_no_such_image(answer.err)) return std::nullopt;
  if (!image) throw engine_fault(engine_.program, answer);
  check_image(name_, *image, engine_);
  remember(image_key(engine_, name_), *image);
  return image;
}

std::optional<ImageFacts> inspect_image(const EngineFacts& engine, const std::string& name,
                                        const std::stop_token& stop) {
  if (engine.is_cluster()) return ImageFacts{.id = name};  // Only the pod's node will know.
  return Inspection(engine, name, stop).finish();
}

std::optional<ImageFacts> recall_image(const EngineFacts& engine, const std::string& name) {
  return recall<ImageFacts>(image_key(engine, name));
}

bool is_still_named(const EngineFacts& engine, const std::string& name, const ImageFacts& image) {
  const std::string stamp = stamp_of_images(engine);
  // An image of an additional store is in another list.
  return !stamp.empty() && recall_bytes(stamp_key(engine, name)) == stamp + image.id &&
         host::status_of(child_path(engine.images_folder, image.id));
}

ImageFacts require_image(const EngineFacts& engine, const std::string& name, Pull pull,
                         const std::stop_token& stop) {
  auto image = inspect_image(engine, name, stop);
  const bool is_own_default = name == policy::debian_image && !host::is_linux();
  if (!image && (pull == Pull::missing || is_own_default)) {
    pull_image(engine, name, stop);
    image = inspect_image(engine, name, stop);
  }
  if (!image) {
    throw Refusal(Code::image_missing,
                  cat("image ", quote(name), " is not present in ", engine.name()),
                  cat("build it or pull it with ", engine.name(), ", or pass --pull missing"));
  }
  return *image;
}

ImageFacts host_image(const EngineFacts& engine, Freshness freshness, const std::stop_token& stop) {
  if (engine.remote) {
    throw Refusal(Code::image_refused,
                  "the host image is made of this machine's files, and the engine is remote",
                  "name an image with --image");
  }
  const PublicEtc etc;
  Files links = host_links();
  links.insert(etc.links().begin(), etc.links().end());
  const std::string name =
      cat(host_image_repository, ":", content_hash(protocol::encode(links) + etc.stamp()));
  return find_or_make(engine, name, freshness, stop, [&] {
    ImageArchive layer;
    const Files files = etc.files();
    std::set<std::string> folders{"/usr", "/var", "/home"};
    for (const Files* entries : {&std::as_const(links), &files}) {
      for (const auto& entry : *entries) {
        for (fs::path up = fs::path(entry.first).parent_path(); up != "/"; up = up.parent_path())
          folders.insert(up);
      }
    }
    for (const std::string& folder : folders) layer.folder(folder);
    layer.folder("/tmp", 01777);
    layer.link("/var/tmp", "../tmp");
    for (const auto& [path, target] : links) layer.link(path, target);
    for (const auto& [path, content] : files) layer.file(path, content);
    const os::Fd archive = layer.pack();
    must_succeed(ask(engine, {"import", "-", name},
                     {.timeout = patience, .stop = stop, .input = archive.get()}),
                 "import");
  });
}

std::string prepared_image_name(const policy::Plan& plan) {
  return cat(prepared_image_repository, ":",
             content_hash(cat(plan.image.id, host::supervisor_for(plan.image.platform).hash,
                              to_string(plan.user), int{plan.host_user_ids},
                              protocol::encode(links_of(plan)), protocol::encode(plan.image_tools),
                              protocol::encode(plan.etc_files), join(plan.user_folders, "\n"), '\0',
                              plan.setup.workspace, '\0', join(plan.image_links, "\n"),
                              service_files_stamp(plan))));
}

// By create, cp and commit: a build would run the image's ONBUILD instructions.
ImageFacts prepared_image(const EngineFacts& engine, const policy::Plan& plan, Freshness freshness,
                          const std::stop_token& stop) {
  const std::string name = prepared_image_name(plan);
  return find_or_make(engine, name, freshness, stop, [&] {
    ImageArchive layer;
    layer.folder(policy::inside::own);
    layer.file(policy::inside::supervisor, host::supervisor_for(plan.image.platform).program, 0755);
    // Rootless Podman stores only the ids of its subordinate range. Directory logins lie above it.
    constexpr std::uint32_t usual_range = 65536;
    // A Docker that remaps users shifts every id that it stores.
    const bool storable = !plan.host_user_ids &&
                          (!plan.keep_id || std::max(plan.user.uid, plan.user.gid) < usual_range);
    for (const std::string& folder : plan.user_folders)
      layer.folder(plan.real(folder), storable ? 0755 : 0777, storable ? plan.user : User());
    if (engine.kind == EngineFacts::Kind::docker) {
      layer.folder(policy::inside::writes, 0700);
      for (const char* volume : {policy::shared::workspace, policy::shared::packages}) {
        layer.folder(child_path(policy::inside::writes, volume), 0755,
                     storable ? plan.user : User());
        layer.folder(cat(policy::inside::writes, '/', volume, "-work"));
      }
    }
    for (const auto& [path, content] : plan.etc_files) layer.file(path, content);
    for (const auto& [path, target] : links_of(plan)) layer.link(path, target);
    if (!plan.image_tools.empty()) layer.folder(policy::inside::tools);

    const Draft draft(engine, plan.labels.at("cordon.owner"),
                      {cat("--entrypoint=", policy::inside::supervisor), plan.image.id});
    for (const auto& [path, content] : service_files(engine, draft.name(), plan))
      layer.file(path, content, 0755);
    must_succeed(draft.copy("-", "/", layer.pack().get()), "cp");
    for (const auto& [target, folder] : plan.image_tools)
      must_succeed(draft.copy(folder, target), "cp");
    for (const std::string& path : plan.image_links) {
      // Both engines refuse to replace a folder. The supervisor then reports the alias as missing.
      ImageArchive link;
      link.link(path, plan.setup.workspace);
      const auto copied = draft.copy("-", "/", link.pack().get());
      if (!contains_any(copied.err, {"directory", "file exists"})) must_succeed(copied, "cp");
    }
    draft.commit(name);
  });
}

host::Completed install_into_image(const EngineFacts& engine, const Policy& policy,
                                   const Installation& work, const std::stop_token& stop) {
  host::Argv arguments =
      installer_arguments(engine, policy, os::most_open_files(), os::most_processes());
  // Its stdin closes when Cordon ends, however that happens, and then so does the container.
  const std::string script = cat("exec 3<&0; trap 'exit 1' TERM; { read -r _ <&3; kill $$; } &\n(",
                                 work.script, "\n) < /dev/null 3<&- & wait $!");
  append(arguments, {"--interactive", "--entrypoint=/bin/sh", work.base_id, "-c", script, "sh"});
  append(arguments, work.arguments);
  const Draft draft(engine, host::process_token(), arguments);
  must_succeed(draft.copy(work.folder, work.target), "cp");
  const os::Pipe lifeline = os::make_pipe();
  host::Completed done =
      ask(engine, {"start", "--attach", "--interactive", draft.name()},
          {.timeout = std::chrono::hours(1), .stop = stop, .input = lifeline.read.get()});
  if (done.ok()) draft.commit(work.name);
  return done;
}

}  // namespace cordon::backend

#include "backend/engine/public_etc.hpp"

#include <glob.h>

#include <utility>

#include "base/host/files.hpp"
#include "base/text/strings.hpp"
#include "protocol/messages.hpp"

namespace cordon::backend {
namespace {

/// Below /etc. Package managers' settings, shell profiles and R's site files are not here, since
/// that is where people put tokens and proxies.
constexpr std::string_view public_entries =
    // The system and its C library.
    "os-release lsb-release debian_version redhat-release fedora-release system-release "
    "arch-release alpine-release localtime timezone locale.alias locale.conf ld.so.conf "
    "ld.so.conf.d ld-musl-*.path protocols services rpc ethertypes netconfig gai.conf host.conf "
    "shells inputrc terminfo manpath.config man_db.conf dpkg/origins "
    // File types, fonts and documents.
    "mime.types mailcap magic magic.mime fonts papersize xml sgml groff ImageMagick-* ghostscript "
    "texmf "
    // Certificates, as Red Hat, Arch and SUSE name them. The large stores are bound.
    "ssl/openssl.cnf ssl/cert.pem ssl/ca-bundle.pem ssl/ct_log_list.cnf pki/tls/cert.pem "
    "pki/tls/certs/ca-bundle.* pki/tls/certs/ca-certificates.crt pki/tls/openssl.cnf "
    "pki/tls/openssl.d pki/tls/ct_log_list.cnf pki/java/cacerts crypto-policies gnutls/config "
    // Languages and build tools.
    "java java-* java[0-9]* jvm jvm-common maven/m2.conf maven/logging maven/toolchains.xml "
    "m2.conf "
    "ant.conf ant.d groovy python[23]* perl/Net perl/XML perl/sitecustomize.pl irbrc R/Renviron "
    "R/Makeconf R/ldpaths R/javaconf R/repositories php/*/cli php/*/mods-available php/php.ini "
    "php/conf.d php.ini php.d mono/config mono/[0-9]* dotnet/install_location* ocamlfind.conf "
    "ocamlfind.conf.d fpc*.cfg gnucobol clang gprofng.rc";

constexpr std::size_t largest_etc_file = 2U << 20U;
constexpr std::size_t most_etc_entries = 5000;

/// Maven does not start without its global settings, and the host's may hold passwords and mirrors.
constexpr const char* maven_settings =
    "<settings xmlns=\"http://maven.apache.org/SETTINGS/1.0.0\"/>\n";

bool has_secret_name(const std::string& path) {
  const std::string name = lowercase(base_name(path));
  return contains_any(name, {"password", "secret", "private", "credential", "keystore"}) ||
         name.ends_with(".key") || name.ends_with(".p12") || name.ends_with(".jks");
}

bool has_url_with_password(std::string_view line) {
  for (auto at = line.find("://"); at != std::string_view::npos; at = line.find("://")) {
    line.remove_prefix(at + 3);
    if (contains(line.substr(0, line.find_first_of("/ \t\"'")), "@")) return true;
  }
  return false;
}

bool sets_credential(std::string_view line) {
  const auto equals = line.find('=');
  if (equals == std::string_view::npos || trim(line.substr(equals + 1)).empty()) return false;
  const std::string key = lowercase(trim(line.substr(0, equals)));
  const auto endings = {"password", "passwd", "_pw", "secret", "token", "_pat", "api_key"};
  return any_of(endings, [&](auto end) { return key.ends_with(end); });
}

std::string without_credentials(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::string(text);
  std::string kept;
  while (!text.empty()) {
    const auto line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    // Without such a line, an XML file would lose an element's start.
    const bool is_markup = contains(line, "<") && contains(line, ">");
    if (!has_url_with_password(line) && (is_markup || !sets_credential(line))) kept += line;
  }
  return kept;
}

std::vector<std::string> expand_pattern(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

}  // namespace

PublicEtc::PublicEtc(std::string root) : root_(std::move(root)) {
  for (const auto entry : split(public_entries, ' ')) {
    for (const std::string& path : expand_pattern(cat(root_, "/etc/", entry))) {
      // What a folder above it closes to others is not public.
      bool is_open = true;
      for (auto end = path.rfind('/'); end > root_.size(); end = path.rfind('/', end - 1)) {
        const auto status = host::status_of(path.substr(0, end));
        is_open = is_open && status && (status->st_mode & S_IXOTH) != 0;
      }
      if (is_open) add(path.substr(root_.size()));
    }
  }
}

void PublicEtc::add(const std::string& path) {
  const std::string source = root_ + path;
  struct stat status {};
  if (links_.size() + file_stamps_.size() >= most_etc_entries || has_secret_name(path) ||
      ::lstat(source.c_str(), &status) != 0 || (status.st_mode & S_IROTH) == 0)
    return;
  std::error_code gone;
  if (S_ISLNK(status.st_mode)) {
    const auto target = fs::read_symlink(source, gone);
    if (!gone) links_[path] = target;
  } else if (S_ISDIR(status.st_mode) && (status.st_mode & S_IXOTH) != 0) {
    for (const auto& entry : fs::directory_iterator(source, gone))
      add(child_path(path, entry.path().filename().native()));
  } else if (S_ISREG(status.st_mode) && std::cmp_less_equal(status.st_size, largest_etc_file)) {
    file_stamps_[path] = cat(status.st_size, ":", protocol::file_id(status).changed_ns);
  }
}

std::string PublicEtc::stamp() const {
  return cat(CORDON_VERSION, protocol::encode(links_), protocol::encode(file_stamps_));
}

std::map<std::string, std::string> PublicEtc::files() const {
  std::map<std::string, std::string> all;
  for (const auto& entry : file_stamps_) {
    const auto content = host::read_file_if_readable(root_ + entry.first, largest_etc_file);
    if (content && !contains(*content, "PRIVATE KEY-----"))
      all[entry.first] = without_credentials(*content);
  }
  if (host::status_of(root_ + "/etc/maven")) all["/etc/maven/settings.xml"] = maven_settings;
  all["/etc/nsswitch.conf"] = "passwd: files\ngroup: files\nhosts: files dns\n";
  return all;
}

}  // namespace cordon::backend

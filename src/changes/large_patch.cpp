#include "changes/large_patch.hpp"

#include <fcntl.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/host/digest.hpp"
#include "base/text/hash.hpp"
#include "base/text/strings.hpp"

namespace cordon::changes {
namespace {

using Write = std::function<void(std::string_view)>;

std::uint64_t size_of(const FileState& state, const Blobs& blobs) {
  return state.kind == FileState::Kind::none ? 0 : fs::file_size(blobs.path(state.id));
}

void read_content(const FileState& state, const Blobs& blobs, const Write& take) {
  if (state.kind == FileState::Kind::none) return;
  os::read_pieces(os::checked(::open(blobs.path(state.id).c_str(), O_RDONLY | O_CLOEXEC),
                              "cannot read a change")
                      .get(),
                  take);
}

std::string object_name(const FileState& state, const Blobs& blobs) {
  if (state.kind == FileState::Kind::none) return std::string(40, '0');
  host::Digest digest(host::Digest::Kind::sha1);
  digest.add(cat("blob ", size_of(state, blobs), '\0'));
  read_content(state, blobs, [&](std::string_view bytes) { digest.add(bytes); });
  return to_hex(digest.finish());
}

/// A letter for the length, and then git's own base 85.
void add_line(std::string& text, std::string_view bytes) {
  constexpr std::string_view digits =
      "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
  text += digits[9 + bytes.size()];
  for (std::size_t at = 0; at < bytes.size(); at += 4) {
    std::uint32_t word = 0;
    for (std::size_t i = at; i < at + 4; ++i)
      word = word << 8U | (i < bytes.size() ? static_cast<unsigned char>(bytes[i]) : 0U);
    for (const std::uint32_t unit : {52200625U, 614125U, 7225U, 85U, 1U})
      text += digits[word / unit % 85];
  }
  text += '\n';
}

void write_literal(const FileState& state, const Blobs& blobs, const Write& write) {
  constexpr std::size_t line_size = 52;
  z_stream stream{};
  if (::deflateInit(&stream, Z_BEST_SPEED) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ends_it(&stream, ::deflateEnd);
  std::string packed;
  const auto pack = [&](std::string_view bytes, int flush) {
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = bytes.size();
    do {
      std::array<char, 65536> buffer;
      stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream.avail_out = buffer.size();
      ::deflate(&stream, flush);
      packed.append(buffer.data(), buffer.size() - stream.avail_out);
    } while (stream.avail_out == 0);
    std::string text;
    std::size_t at = 0;
    for (; at + (flush == Z_FINISH ? 1 : line_size) <= packed.size(); at += line_size)
      add_line(text, std::string_view(packed).substr(at, line_size));
    packed.erase(0, at);
    write(text);
  };
  write(cat("literal ", size_of(state, blobs), '\n'));
  read_content(state, blobs, [&](std::string_view bytes) { pack(bytes, Z_NO_FLUSH); });
  pack({}, Z_FINISH);
  write("\n");
}

}  // namespace

std::string quoted_for_git(std::string_view path) {
  const auto is_plain = [](unsigned char byte) {
    return byte > ' ' && byte < 127 && byte != '"' && byte != '\\';
  };
  if (all_of(path, is_plain)) return std::string(path);
  std::string text = "\"";
  for (const unsigned char byte : path)
    text += is_plain(byte) ? cat(char(byte)) : cat('\\', byte >> 6U, (byte >> 3U) & 7U, byte & 7U);
  return text + '"';
}

const char* git_mode(FileState::Kind kind) {
  return kind == FileState::Kind::link         ? "120000"
         : kind == FileState::Kind::executable ? "100755"
                                               : "100644";
}

void write_large_patch(const Change& change, const Blobs& blobs, const Write& write) {
  const auto& [path, before, after] = change;
  write(cat("diff --git ", quoted_for_git("a/" + path), ' ', quoted_for_git("b/" + path), '\n'));
  if (before.kind == FileState::Kind::none) {
    write(cat("new file mode ", git_mode(after.kind), '\n'));
  } else if (after.kind == FileState::Kind::none) {
    write(cat("deleted file mode ", git_mode(before.kind), '\n'));
  } else if (before.kind != after.kind) {
    write(cat("old mode ", git_mode(before.kind), "\nnew mode ", git_mode(after.kind), '\n'));
  }
  if (before.id == after.id) return;
  write(cat("index ", object_name(before, blobs), "..", object_name(after, blobs),
            before.kind == after.kind ? cat(' ', git_mode(after.kind)) : "",
            "\nGIT binary patch\n"));
  write_literal(after, blobs, write);
  write_literal(before, blobs, write);
}

}  // namespace cordon::changes

// The binary form of a frame's payload: fixed-width little-endian numbers and counted sequences.
// The decoder trusts nothing: no count makes it allocate much more than the payload's size.
#pragma once

#include <boost/pfr/core.hpp>

#include <bit>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

namespace cordon::protocol {

class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// All of a struct's members, in their order. One that is a stored format names them in `fields`,
/// so that a new member cannot change it.
template <class T>
auto members_of(T& value) {
  if constexpr (requires { T::fields(value); }) {
    return T::fields(value);
  } else {
    return boost::pfr::structure_tie(value);
  }
}

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

/// What a pointer leads to belongs to one process. The other side gets a null one.
template <class T>
concept Travels = !std::is_empty_v<T> && !is_a<T, std::shared_ptr>;

template <class T>
concept Path = requires(T value) {
  value.lexically_normal();
};

template <class T>
void put(std::string& out, const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    for (std::size_t i = 0; i < sizeof(T); ++i) {
      out += static_cast<char>(static_cast<std::uint64_t>(value) >> (8 * i));
    }
  } else if constexpr (std::is_same_v<T, double>) {
    put(out, std::bit_cast<std::uint64_t>(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    put(out, static_cast<std::uint32_t>(value.size()));
    out += value;
  } else if constexpr (Path<T>) {
    put(out, value.native());
  } else if constexpr (is_a<T, std::chrono::duration>) {
    put(out, static_cast<std::int64_t>(value.count()));
  } else if constexpr (is_a<T, std::optional>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (is_a<T, std::vector> || is_a<T, std::map>) {
    put(out, static_cast<std::uint32_t>(value.size()));
    for (const auto& item : value) put(out, item);
  } else if constexpr (is_a<T, std::pair>) {
    put(out, value.first);
    put(out, value.second);
  } else if constexpr (is_a<T, std::variant>) {
    put(out, static_cast<std::uint8_t>(value.index()));
    std::visit([&out](const auto& held) { put(out, held); }, value);
  } else if constexpr (Travels<T>) {
    std::apply([&out](const auto&... member) { (put(out, member), ...); }, members_of(value));
  }
}

inline std::string_view take_bytes(std::string_view& in, std::size_t count) {
  if (count > in.size()) throw Malformed("a frame ends too early");
  const std::string_view bytes = in.substr(0, count);
  in.remove_prefix(count);
  return bytes;
}

template <class T>
T take(std::string_view& in);

template <class Variant, std::size_t index = 0>
Variant take_alternative(std::string_view& in, std::size_t wanted) {
  if constexpr (index == std::variant_size_v<Variant>) {
    throw Malformed("a frame names an unknown alternative");
  } else {
    if (wanted != index) return take_alternative<Variant, index + 1>(in, wanted);
    return take<std::variant_alternative_t<index, Variant>>(in);
  }
}

template <class T>
T take(std::string_view& in) {
  T value{};
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    std::uint64_t number = 0;
    unsigned shift = 0;
    for (const unsigned char byte : take_bytes(in, sizeof(T))) {
      number |= std::uint64_t{byte} << shift;
      shift += 8;
    }
    value = static_cast<T>(number);
  } else if constexpr (std::is_same_v<T, double>) {
    value = std::bit_cast<double>(take<std::uint64_t>(in));
  } else if constexpr (std::is_same_v<T, std::string> || Path<T>) {
    const auto size = take<std::uint32_t>(in);
    value = take_bytes(in, size);
  } else if constexpr (is_a<T, std::chrono::duration>) {
    value = T(take<std::int64_t>(in));
  } else if constexpr (is_a<T, std::optional>) {
    if (take<bool>(in)) value = take<typename T::value_type>(in);
  } else if constexpr (is_a<T, std::vector>) {
    for (auto left = take<std::uint32_t>(in); left > 0; --left) {
      value.push_back(take<typename T::value_type>(in));
    }
  } else if constexpr (is_a<T, std::map>) {
    for (auto left = take<std::uint32_t>(in); left > 0; --left) {
      auto key = take<typename T::key_type>(in);
      value[std::move(key)] = take<typename T::mapped_type>(in);
    }
  } else if constexpr (is_a<T, std::variant>) {
    const auto index = take<std::uint8_t>(in);
    value = take_alternative<T>(in, index);
  } else if constexpr (Travels<T>) {
    std::apply(
        [&in](auto&... member) { ((member = take<std::decay_t<decltype(member)>>(in)), ...); },
        members_of(value));
  }
  return value;
}

template <class T>
std::string encode(const T& value) {
  std::string out;
  put(out, value);
  return out;
}

template <class T>
T decode(std::string_view payload) {
  T value = take<T>(payload);
  if (!payload.empty()) throw Malformed("a frame is longer than its content");
  return value;
}

}  // namespace cordon::protocol

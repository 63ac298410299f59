#include "gateway/names.hpp"

#include <arpa/inet.h>

#include <array>

#include "base/text/strings.hpp"

namespace cordon::gateway {
namespace {

// From RFC 1035, section 4.1.
constexpr unsigned header_size = 12;
constexpr unsigned longest_label = 63;
constexpr unsigned type_ipv4 = 1;
constexpr unsigned class_internet = 1;
enum Code : unsigned { no_error = 0, server_failure = 2, no_such_name = 3 };

struct Question {
  std::string_view header;
  std::string_view section;  ///< As it came, since an answer repeats it.
  std::string name;
  bool is_for_address = false;  ///< Of IPv4.
};

std::string sixteen_bits(std::initializer_list<unsigned> numbers) {
  std::string bytes;
  for (const unsigned number : numbers)
    bytes += {static_cast<char>(number >> 8U), static_cast<char>(number)};
  return bytes;
}

std::optional<Question> parse_question(std::string_view datagram) {
  constexpr unsigned answer_or_other_operation = 0xf8;
  if (datagram.size() <= header_size || (datagram[2] & answer_or_other_operation) != 0 ||
      datagram.substr(4, 2) != sixteen_bits({1}))
    return std::nullopt;
  std::vector<std::string> labels;
  std::size_t end = header_size;
  while (end < datagram.size() && datagram[end] != 0) {
    const std::size_t size = static_cast<unsigned char>(datagram[end]);
    if (size > longest_label) return std::nullopt;
    labels.emplace_back(datagram.substr(end + 1, size));
    end += size + 1;
  }
  end += 5;  // The empty label, the type and the class.
  if (end > datagram.size()) return std::nullopt;
  const std::string_view section = datagram.substr(header_size, end - header_size);
  const bool is_a_name = std::ranges::none_of(labels, [](auto& one) { return contains(one, "."); });
  return Question{datagram.substr(0, header_size), section, is_a_name ? join(labels, ".") : "",
                  section.ends_with(sixteen_bits({type_ipv4, class_internet}))};
}

/// It may not be kept: the sandbox listens at the address only for a while after a look-up.
std::string reply_to(const Question& question, Code code, const std::string& address = "") {
  constexpr unsigned final_answer = 0x8480;
  const unsigned wants_recursion = (question.header[2] & 1U) << 8U;
  std::array<char, 4> number{};
  const bool has_address = ::inet_pton(AF_INET, address.c_str(), number.data()) == 1;
  std::string bytes =
      cat(question.header.substr(0, 2),
          sixteen_bits({final_answer | wants_recursion | code, 1, has_address ? 1U : 0U, 0, 0}),
          question.section);
  if (!has_address) return bytes;
  constexpr unsigned name_of_question = 0xc000 + header_size;
  bytes += sixteen_bits({name_of_question, type_ipv4, class_internet, 0, 0, 4});
  return bytes.append(number.data(), number.size());
}

}  // namespace

std::optional<protocol::LookedUp> Names::answer(const protocol::Lookup& lookup) {
  const auto question = parse_question(lookup.question);
  if (!question) return std::nullopt;
  protocol::LookedUp reply{.asker = lookup.asker, .answer = reply_to(*question, no_such_name)};
  const auto name = policy::normal_host(question->name);
  if (!name || policy::is_address(*name) || policy::is_local(*name) ||
      has_item(rules_.services, *name))
    return reply;
  const auto ports = policy::granted_ports(rules_.grants, *name);
  if (!question->is_for_address) {
    if (!ports.empty()) reply.answer = reply_to(*question, no_error);
  } else if (ports.empty()) {
    tallies_.count({*name}, false);
    tallies_.note(rules_.refusal({*name}, not_granted, policy::Grant::Access::read));
  } else {
    reply.answer = reply.failure = reply_to(*question, server_failure);
    const std::string address = address_for(*name);
    if (address.empty()) return reply;
    reply.answer = reply_to(*question, no_error, address);
    for (const std::uint16_t port : ports) reply.listeners.push_back({address, port});
  }
  return reply;
}

std::string Names::address_for(const std::string& name) {
  if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
  constexpr std::size_t each = 250;
  const std::size_t count = addresses_.size();
  if (count == each * each) return "";
  const std::string address = cat("127.77.", count / each, '.', count % each + 1);
  names_[address] = name;
  return addresses_[name] = address;
}

std::optional<policy::Destination> Names::destination_at(const protocol::Listener& listener) const {
  const auto found = names_.find(listener.address);
  if (found == names_.end()) return std::nullopt;
  return policy::Destination{found->second, listener.port};
}

}  // namespace cordon::gateway

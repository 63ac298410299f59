#include "gateway/names.hpp"

#include <arpa/inet.h>
#include <arpa/nameser.h>
#include <resolv.h>

#include <array>
#include <cstring>

#include "base/text/strings.hpp"

namespace cordon::gateway {
namespace {

struct Question {
  HEADER header{};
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
  Question found;
  if (datagram.size() <= NS_HFIXEDSZ) return std::nullopt;
  std::memcpy(&found.header, datagram.data(), NS_HFIXEDSZ);
  const auto* first = reinterpret_cast<const unsigned char*>(datagram.data());
  std::array<char, NS_MAXDNAME> name{};
  const int size =
      ::dn_expand(first, first + datagram.size(), first + NS_HFIXEDSZ, name.data(), name.size());
  if (found.header.qr != 0 || found.header.opcode != ns_o_query ||
      ntohs(found.header.qdcount) != 1 || size < 0 ||
      std::ssize(datagram) < NS_HFIXEDSZ + size + NS_QFIXEDSZ)
    return std::nullopt;
  found.section = datagram.substr(NS_HFIXEDSZ, size + NS_QFIXEDSZ);
  found.name = name.data();
  found.is_for_address = found.section.ends_with(sixteen_bits({ns_t_a, ns_c_in}));
  return found;
}

/// It may not be kept: the sandbox listens at the address only for a while after a look-up.
std::string reply_to(const Question& question, ns_rcode code, const std::string& address = "") {
  HEADER header{};
  header.id = question.header.id;
  header.rd = question.header.rd;
  header.qr = header.aa = header.ra = 1;
  header.rcode = code;
  header.qdcount = htons(1);
  header.ancount = htons(address.empty() ? 0 : 1);
  std::string bytes(reinterpret_cast<const char*>(&header), NS_HFIXEDSZ);
  bytes += question.section;
  std::array<char, NS_INADDRSZ> number{};
  if (::inet_pton(AF_INET, address.c_str(), number.data()) != 1) return bytes;
  constexpr unsigned name_of_question = (NS_CMPRSFLGS << 8U) + NS_HFIXEDSZ;
  bytes += sixteen_bits({name_of_question, ns_t_a, ns_c_in, 0, 0, NS_INADDRSZ});
  return bytes.append(number.data(), number.size());
}

}  // namespace

std::optional<protocol::LookedUp> Names::answer(const protocol::Lookup& lookup) {
  const auto question = parse_question(lookup.question);
  if (!question) return std::nullopt;
  protocol::LookedUp reply{.asker = lookup.asker, .answer = reply_to(*question, ns_r_nxdomain)};
  const auto name = policy::normal_host(question->name);
  if (!name || policy::is_address(*name) || policy::is_local(*name) ||
      has_item(rules_.services, *name))
    return reply;
  const auto ports = policy::granted_ports(rules_.grants, *name);
  if (!question->is_for_address) {
    if (!ports.empty()) reply.answer = reply_to(*question, ns_r_noerror);
  } else if (ports.empty()) {
    tallies_.count({*name}, false);
    tallies_.note(rules_.refusal({*name}, not_granted, policy::Grant::Access::read));
  } else {
    reply.answer = reply.failure = reply_to(*question, ns_r_servfail);
    const std::string address = address_for(*name);
    if (address.empty()) return reply;
    reply.answer = reply_to(*question, ns_r_noerror, address);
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

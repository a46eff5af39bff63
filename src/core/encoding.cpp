#include "core/encoding.hpp"

#include <cstdint>

namespace pitot {
namespace {

void append_utf8(std::string& text, std::uint32_t code) {
  const int following = (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  constexpr std::uint32_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(leads[following] | code >> (6 * following));
  for (int i = following - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool little_endian) {
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return little_endian ? second << 8 | first : first << 8 | second;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if ((code & 0xfc00) == 0xd800 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

// Without a BOM, UTF-16 shows by the zero byte of its first character.
std::string as_utf8(std::string_view bytes) {
  if (bytes.size() < 2) return std::string(bytes);
  if (bytes.starts_with("\xff\xfe") || (bytes[0] != 0 && bytes[1] == 0)) return from_utf16(bytes, true);
  if (bytes.starts_with("\xfe\xff") || (bytes[0] == 0 && bytes[1] != 0)) return from_utf16(bytes, false);
  return std::string(bytes);
}

}  // namespace

std::string plain_text(std::string_view bytes) {
  const std::string utf8 = as_utf8(bytes);
  std::string text;
  text.reserve(utf8.size());
  for (std::size_t at = utf8.starts_with("\xef\xbb\xbf") ? 3 : 0; at < utf8.size(); ++at) {
    if (utf8[at] != '\r') {
      text += utf8[at];
    } else if (utf8[at + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

}  // namespace pitot

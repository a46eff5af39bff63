// Text as people's editors save it.
#pragma once

#include <string>
#include <string_view>

namespace pitot {

// `bytes` as UTF-8 without a BOM and with \n at each line's end. Takes UTF-8 and UTF-16 of either byte order,
// with \n, \r\n or \r.
std::string plain_text(std::string_view bytes);

}  // namespace pitot

// Reads any bytes as a .npy file, and converts what follows the header to every type.

#include <cstdint>
#include <string_view>
#include <vector>

#include "halotile/error.hpp"
#include "io/arrays/convert.hpp"
#include "io/arrays/npy_header.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using halotile::Index;
  namespace io = halotile::io;
  try {
    const io::NpyHeader header = io::parse_npy_header({reinterpret_cast<const char*>(data), size});
    const Index count = (static_cast<Index>(size) - header.bytes) / header.type.bytes;
    std::vector<std::complex<double>> values(count);
    for (const io::NumberType type :
         {io::number_type_of<std::complex<double>>(), io::number_type_of<std::complex<float>>(),
          io::number_type_of<double>(), io::number_type_of<float>(), io::number_type_of<Index>()}) {
      if (header.type.kind == io::NumberType::Kind::kComplex && type.kind != header.type.kind) break;
      io::convert({header.type}, reinterpret_cast<const std::byte*>(data) + header.bytes, count, type,
                  reinterpret_cast<std::byte*>(values.data()), [](Index /*entry*/) { return ""; });
    }
  } catch (const halotile::InputError&) {
    return 0;  // A refusal is a right answer.
  }
  return 0;
}

/* "reduce" tries every product with each modulus, and prints the modulus, how many results are
 * wrong or out of bounds, and the largest result for a product of at most 4096 * 875. "decode"
 * reads coefficients, and prints the nibble of each eight. */
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>

#include "Vctru_parts.h"

static void tick(Vctru_parts &parts)
{
  for (const int level : {0, 1}) {
    parts.clk_i = level;
    parts.eval();
  }
}

static void reduce(Vctru_parts &parts, long modulus)
{
  constexpr long largest = 4096 * 1728, latency = 4;
  const long k = modulus == 1024 ? 1 : modulus / 128;
  long wrong = 0, small = 0;
  parts.is_prime_i = modulus != 1024;
  parts.is_q_i = modulus == 3457;
  for (long next = -largest; next < largest + latency; next++) {
    parts.product_i = next & 0xFFFFFF;
    tick(parts);
    if (const long product = next - latency + 1; product >= -largest) {
      const long result = static_cast<int16_t>(parts.result_o), size = std::labs(product);
      const long bound = modulus == 1024 ? 512 : 64 * k + 28 + (size >> 14);
      wrong += (result - k * k * product) % modulus != 0 || std::labs(result) > bound;
      small = size <= 4096 * 875 ? std::max(small, std::labs(result)) : small;
    }
  }
  std::cout << modulus << ' ' << wrong << ' ' << small << '\n';
}

static void decode(Vctru_parts &parts)
{
  parts.clear_i = 1;
  tick(parts);
  parts.clear_i = 0;
  for (int idle = 0; idle < 16; idle += !parts.valid_i) {
    parts.fields_i = 0;
    for (int at = 0; at < 4; at++) {
      uint64_t coefficient = 0;
      parts.valid_i = static_cast<bool>(std::cin >> coefficient);
      parts.fields_i |= coefficient << 12 * at;
    }
    tick(parts);
    if (parts.valid_o) {
      std::cout << int{parts.nibble_o} << '\n';
    }
  }
}

int main(int argc, char **argv)
{
  Vctru_parts parts;
  if (argc == 2 && std::string(argv[1]) == "decode") {
    decode(parts);
    return 0;
  }
  for (const long modulus : {3457, 2689, 1024}) {
    reduce(parts, modulus);
  }
}

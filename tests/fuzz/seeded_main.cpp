// Runs a target on the same random edits of its seeds every time.
// Usage: fuzz_NAME COUNT, or fuzz_NAME FILE to repeat one finding.
#include <algorithm>
#include <iostream>
#include <random>

#include "core/files.hpp"
#include "core/text.hpp"
#include "fuzz/target.hpp"

namespace {

constexpr int skipped_status = 77;

class Mutator {
 public:
  explicit Mutator(std::vector<std::string> seeds) : seeds_(std::move(seeds)) {}

  std::string next() {
    std::string input = any_seed();
    for (std::size_t edits = 1 + below(2) * below(4); edits > 0 && !input.empty(); --edits) edit(input);
    return input;
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }
  const std::string& any_seed() { return seeds_[below(seeds_.size())]; }

  void edit(std::string& input) {
    const std::size_t place = below(input.size());
    const std::size_t length = 1 + below(std::size_t{1} << below(7));
    switch (below(8)) {
      case 0:
        input.resize(place);
        break;
      case 1:
        input.erase(place, length);
        break;
      case 2: {
        const std::string& other = any_seed();
        input.insert(place, other, below(other.size() + 1), length);
        break;
      }
      case 3:
        input[place] = static_cast<char>(below(256));
        break;
      case 4:
        input[place] = input[below(input.size())];
        break;
      case 5:
        input[place] = static_cast<char>(input[place] ^ (1 << below(8)));
        break;
      default:
        // Another number keeps the syntax of a text, and so reaches what checks its meaning.
        if (const std::size_t digit = input.find_first_of("0123456789", place); digit != std::string::npos) {
          input[digit] = static_cast<char>('0' + below(10));
        }
    }
  }

  std::vector<std::string> seeds_;
  std::mt19937_64 random_{1};
};

/// From a block of exactly its size, so that a sanitizer sees any read past the end.
bool run_exactly(std::string_view input) {
  const std::vector<char> block(input.begin(), input.end());
  return hilo::fuzz::run({block.data(), block.size()});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " COUNT|FILE\n";
    return 2;
  }
  const auto count = hilo::parse_integer(argv[1]);
  if (!count) {
    std::cout << (run_exactly(hilo::read_file(argv[1]).text()) ? "accepted\n" : "refused\n");
    return 0;
  }
  const std::vector<std::string> seeds = hilo::fuzz::seeds();
  if (seeds.empty()) {
    std::cout << "skipped: the outside test inputs are absent\n";
    return skipped_status;
  }
  const auto accepted_seeds = std::ranges::count_if(seeds, run_exactly);
  Mutator mutator(seeds);
  std::int64_t accepted = 0;
  for (std::int64_t i = 0; i < *count; ++i) accepted += run_exactly(mutator.next()) ? 1 : 0;
  std::cout << "accepted " << accepted_seeds << " of " << seeds.size() << " seeds and " << accepted << " of "
            << *count << " edits\n";
  // A target that takes everything, or nothing, is not reaching its reader.
  return 2 * accepted_seeds > std::ssize(seeds) && accepted > 0 && accepted < *count ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "finding: " << error.what() << '\n';
  return 1;
}

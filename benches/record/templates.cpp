// The template-heavy case: a word index that instantiates a good part of the standard library.
#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

using Token = std::variant<long, double, std::string>;

std::vector<Token> tokenise(const std::string &text) {
  static const std::regex pattern(R"((\d+\.\d+)|(\d+)|(\w+))");
  std::vector<Token> tokens;
  for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match)
    if ((*match)[1].matched)
      tokens.emplace_back(std::stod(match->str()));
    else if ((*match)[2].matched)
      tokens.emplace_back(std::stol(match->str()));
    else
      tokens.emplace_back(match->str());
  return tokens;
}

std::map<Token, std::shared_ptr<size_t>> commonest(const std::string &text, const std::function<bool(const Token &)> &wanted) {
  std::unordered_map<Token, size_t> counts;
  for (const Token &token : tokenise(text))
    counts[token] += wanted(token);
  std::vector<std::pair<Token, size_t>> ranked(counts.begin(), counts.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto &a, const auto &b) { return a.second > b.second; });
  ranked.resize(std::min<size_t>(ranked.size(), 10));
  std::map<Token, std::shared_ptr<size_t>> result;
  for (auto &[token, count] : ranked)
    result.emplace(std::move(token), std::make_shared<size_t>(count));
  return result;
}

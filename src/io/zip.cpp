#include "australis/io/zip.h"

#include <zip.h>

#include "australis/core/error.h"

namespace australis::io {

Zip::Zip(const std::filesystem::path& path, std::string label) : label_(std::move(label)) {
  auto* const opened = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (opened == nullptr) fail("{} is a truncated or damaged zip. Fetch it again.", label_);
  archive_.reset(opened, zip_discard);
}

std::vector<Zip::Member> Zip::members() const {
  constexpr int64_t kMostMembers = 10'000;
  const int64_t count = zip_get_num_entries(archive_.get(), 0);
  if (count > kMostMembers)
    fail("{} has {} members, over the limit of {}.", label_, count, kMostMembers);
  std::vector<Member> all;
  for (int64_t index = 0; index < count; ++index) {
    zip_stat_t member;
    if (zip_stat_index(archive_.get(), index, 0, &member) != 0)
      fail("Cannot unpack {}: {}.", label_, zip_strerror(archive_.get()));
    const auto name = std::filesystem::path(member.name).filename().string();
    if (!name.empty() && name.front() != '.')
      all.push_back({member.name, member.size, member.index});
  }
  return all;
}

void Zip::read(const Member& member, const std::function<void(std::string_view)>& receive) const {
  const auto label = fmt::format("{} ({})", label_, member.name);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> source(
      zip_fopen_index(archive_.get(), member.index, 0), zip_fclose);
  if (!source)
    fail("Cannot unpack {}: {}. Unzip it yourself.", label, zip_strerror(archive_.get()));
  std::vector<char> buffer(1 << 20);
  uint64_t total = 0;
  while (const auto count = zip_fread(source.get(), buffer.data(), buffer.size())) {
    if (count < 0) {
      fail("Cannot unpack {}: it is damaged ({}). Fetch it again.", label,
           zip_file_strerror(source.get()));
    }
    total += count;
    if (total > member.size) fail("{} holds more than the {} bytes declared.", label, member.size);
    receive({buffer.data(), static_cast<size_t>(count)});
  }
}

}  // namespace australis::io

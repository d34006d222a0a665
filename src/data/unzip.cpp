#include <zip.h>

#include <fstream>

#include "australis/core/error.h"
#include "data/formats.h"
#include "data/scratch.h"

namespace australis::data {
namespace {

namespace fs = std::filesystem;

// Weather data packs to no less than a tenth or so.
constexpr uint64_t kGreatestRatio = 100;
constexpr uint64_t kAlwaysAllowed = uint64_t{64} << 20;
constexpr int64_t kMostMembers = 10'000;

std::shared_ptr<const LocalFile> extract(zip_t* zip, const zip_stat_t& member,
                                         const std::string& label) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> source(
      zip_fopen_index(zip, member.index, 0), zip_fclose);
  if (!source) fail("Cannot unpack {}: {}.", label, zip_strerror(zip));
  // The member's own name is never used as a path.
  const auto path = scratch_file();
  std::ofstream target(*path, std::ios::binary);
  std::vector<char> buffer(1 << 20);
  uint64_t total = 0;
  while (const auto count = zip_fread(source.get(), buffer.data(), buffer.size())) {
    if (count < 0)
      fail("Cannot unpack {}: {}. Fetch it again.", label, zip_file_strerror(source.get()));
    total += count;
    if (total > member.size) fail("{} holds more than the {} bytes declared.", label, member.size);
    target.write(buffer.data(), count);
  }
  target.close();
  if (!target) {
    fail("Cannot unpack {} to {}. Unzip it yourself, or set TMPDIR to a disk with room.", label,
         path->string());
  }
  return {new LocalFile(*path, label), [path](const LocalFile* file) { delete file; }};
}

}  // namespace

std::vector<std::shared_ptr<const LocalFile>> unzip(const LocalFile& archive) {
  const std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
      zip_open(archive.path().c_str(), ZIP_RDONLY, nullptr), zip_discard);
  if (!zip) fail("{} is a truncated or damaged zip. Fetch it again.", archive.label());
  const int64_t count = zip_get_num_entries(zip.get(), 0);
  if (count > kMostMembers)
    fail("{} has {} members, over the limit of {}.", archive.label(), count, kMostMembers);

  const uint64_t limit = std::max(kAlwaysAllowed, kGreatestRatio * archive.size());
  uint64_t room = limit;
  std::vector<zip_stat_t> members;
  for (int64_t index = 0; index < count; ++index) {
    zip_stat_t member;
    if (zip_stat_index(zip.get(), index, 0, &member) != 0)
      fail("Cannot unpack {}: {}.", archive.label(), zip_strerror(zip.get()));
    // Folders, macOS's hidden files, and the notes that CDS adds.
    const auto name = fs::path(member.name).filename().string();
    if (name.empty() || name.front() == '.' || name.ends_with(".json") || name.ends_with(".png") ||
        name.ends_with(".txt"))
      continue;
    if (member.size > room) {
      fail(
          "{} unpacks to more than {} bytes, the limit for a zip of its size. If it is sound, "
          "unzip it yourself.",
          archive.label(), limit);
    }
    room -= member.size;
    members.push_back(member);
  }
  std::vector<std::shared_ptr<const LocalFile>> files;
  files.reserve(members.size());
  for (const auto& member : members) {
    files.push_back(
        extract(zip.get(), member, fmt::format("{} ({})", archive.label(), member.name)));
  }
  return files;
}

}  // namespace australis::data

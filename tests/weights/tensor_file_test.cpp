#include "australis/weights/tensor_file.h"

#include <ATen/ATen.h>

#include "australis/io/files.h"
#include "australis/weights/hash.h"
#include "australis/weights/static_pickle.h"
#include "support/support.h"

namespace australis::weights {
namespace {

using namespace std::string_literals;
using testing::FailsWith;

Tensors assorted() {
  const auto values = at::arange(24, at::kFloat);
  return {{"a.flags", values.gt(3).slice(0, 0, 5)},
          {"b.transposed", values.view({4, 6}).t()},
          {"c.half", values.to(at::kBFloat16).slice(0, 1, 4)},
          {"d.scalar", at::scalar_tensor(7, at::kLong)},
          {"e.empty", at::empty({0, 3})}};
}

void expect_same(const Tensors& found, const Tensors& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (const auto& [name, tensor] : expected) {
    EXPECT_EQ(found.at(name).scalar_type(), tensor.scalar_type()) << name;
    EXPECT_TRUE(found.at(name).equal(tensor)) << name;
  }
}

class Weights : public ::testing::Test {
 protected:
  auto reading(const std::string& bytes) {
    io::write_text(path, bytes);
    return [this] { read_tensors(path); };
  }

  auto reading_header(const std::string& header) {
    const uint64_t size = header.size();
    return reading(std::string(reinterpret_cast<const char*>(&size), 8) + header + "12345678");
  }

  auto unpickling(const std::string& bytes) {
    io::write_text(path, bytes);
    return [this] { read_static_pickle(path); };
  }

  // Runs a script in the test's folder.
  void python(const std::string& script) {
    io::write_text(folder / "script.py", script);
    const auto command = fmt::format("cd '{}' && python script.py", folder.path().string());
    ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  }

  testing::TemporaryFolder folder;
  std::filesystem::path path = folder / "weights.bin";
};

TEST_F(Weights, BothFormatsRoundTrip) {
  write_safetensors(path, {assorted(), {{"format", "pt"}}});
  expect_same(read_tensors(path).tensors, assorted());
  EXPECT_EQ(read_tensors(path).metadata.at("format"), "pt");
  write_torch_archive(path, assorted());
  expect_same(read_tensors(path).tensors, assorted());
}

TEST_F(Weights, ChangingATensorLeavesItsFileAlone) {
  write_torch_archive(path, assorted());
  read_tensors(path).tensors.at("b.transposed").zero_();
  expect_same(read_tensors(path).tensors, assorted());
}

TEST_F(Weights, AgreesWithPythonBothWays) {
  write_torch_archive(folder / "ours.ckpt", assorted());
  write_safetensors(folder / "ours.safetensors", {assorted()});
  ASSERT_NO_FATAL_FAILURE(python(R"(
import pickle, zipfile, numpy, torch, safetensors.torch as st
ours = torch.load("ours.ckpt", weights_only=True)
assert all(torch.equal(ours[k], v) for k, v in st.load_file("ours.safetensors").items())
st.save_file(ours, "theirs.safetensors")
torch.save({"epoch": 3, "loss": 0.5, "seed": 2**70, "state_dict": ours}, "wrapped.ckpt")

state = torch.nn.Identity().state_dict()
base = torch.arange(24.0)
state.update(whole=torch.nn.Parameter(base), view=base.view(4, 6)[1:, 2:].t())
torch.save(state, "views.ckpt")
zipfile.ZIP64_LIMIT = 0
with zipfile.ZipFile("views.ckpt") as source, zipfile.ZipFile("zip64.ckpt", "w") as target:
    for name in source.namelist():
        target.writestr(name, source.read(name))
torch.save(torch.nn.Linear(2, 2), "module.ckpt")

field = numpy.arange(24, dtype="f4").reshape(4, 6)
for protocol in (4, 5):
    with open(f"{protocol}.pickle", "wb") as file:
        pickle.dump({"z": field, "lsm": field.T}, file, protocol)
)"));
  expect_same(read_tensors(folder / "theirs.safetensors").tensors, assorted());
  expect_same(read_tensors(folder / "wrapped.ckpt").tensors, assorted());
  const auto field = at::arange(24, at::kFloat).view({4, 6});
  for (const auto* name : {"views.ckpt", "zip64.ckpt"}) {
    expect_same(read_tensors(folder / name).tensors,
                {{"whole", field.flatten()}, {"view", field.slice(0, 1).slice(1, 2).t()}});
  }
  for (const auto* name : {"4.pickle", "5.pickle"}) {
    expect_same(read_static_pickle(folder / name), {{"z", field}, {"lsm", field.t()}});
  }
  EXPECT_THAT([&] { read_tensors(folder / "module.ckpt"); }, FailsWith("linear.Linear"));
}

TEST_F(Weights, RefusesTruncatedFiles) {
  write_torch_archive(path, assorted());
  const auto archive = io::read_text(path);
  write_safetensors(path, {assorted()});
  for (const auto& whole : {archive, io::read_text(path)}) {
    for (const size_t size : {size_t{20}, whole.size() / 2, whole.size() - 4}) {
      EXPECT_THAT(reading(whole.substr(0, size)), FailsWith("weights.bin", "cut short"));
    }
  }
}

TEST_F(Weights, NamesWhatItFoundInstead) {
  EXPECT_THAT(reading(""), FailsWith("empty file"));
  EXPECT_THAT(reading("version https://git-lfs.github.com/spec/v1"), FailsWith("git lfs pull"));
  EXPECT_THAT([&] { read_tensors(folder / "absent"); }, FailsWith("absent", "No such file"));
}

TEST_F(Weights, RefusesTensorsLargerThanTheirData) {
  EXPECT_THAT(reading_header(
                  R"({"w":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})"),
              FailsWith("'w'", "cannot hold"));
  write_torch_archive(path, {{"w", at::zeros({5})}});
  auto archive = io::read_text(path);
  archive[archive.find("(\x8a\x08\x05") + 3] = 6;
  EXPECT_THAT(reading(archive), FailsWith("'w'", "outside its data"));
}

TEST_F(Weights, RefusesDeepOrEndlessInput) {
  EXPECT_THAT(reading_header("{\"a\":" + std::string(100'000, '[')), FailsWith("damaged"));
  EXPECT_THAT(unpickling(std::string(1000, '(')), FailsWith("nested more than 100"));
  EXPECT_THAT(unpickling("N" + std::string(3'000'000, '\x85')), FailsWith("instructions"));
  EXPECT_THAT(unpickling("cbuiltins\nprint\n)R."), FailsWith("builtins.print"));
}

TEST_F(Weights, HashesAFile) {
  io::write_text(path, "abc");  // The example in FIPS 180.
  EXPECT_EQ(sha256_of_file(path),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Fingerprint, FollowsNamesShapesAndValuesOnly) {
  const auto values = at::arange(6, at::kFloat).view({2, 3});
  const auto original = fingerprint({{"w", values}});
  EXPECT_EQ(original, fingerprint({{"w", values.t().contiguous().t()}}));
  EXPECT_NE(original, fingerprint({{"v", values}}));
  EXPECT_NE(original, fingerprint({{"w", values.view({3, 2})}}));
  EXPECT_NE(original, fingerprint({{"w", values + 1}}));
  EXPECT_EQ(fingerprint({{"w", at::zeros({1, 1})}}),
            sha256("w F32 1,1 " + sha256("\0\0\0\0"s) + "\n"));
}

}  // namespace
}  // namespace australis::weights

#include <c10/util/strides.h>
#include <caffe2/serialize/inline_container.h>

#include <cerrno>
#include <fstream>

#include "australis/io/files.h"
#include "weights/formats.h"
#include "weights/pickle.h"

namespace australis::weights {
namespace {

// Writes only what torch.load(weights_only=True) accepts.
class PickleWriter {
 public:
  std::string dictionary(const Tensors& tensors) && {
    put(Opcode::protocol, uint8_t{2}, Opcode::empty_dict);
    int key = 0;
    for (const auto& [name, tensor] : tensors) {
      text(name);
      rebuild_call(tensor, key++);
      put(Opcode::set_item);
    }
    put(Opcode::stop);
    return std::move(bytes_);
  }

 private:
  void rebuild_call(const at::Tensor& tensor, int key) {
    global("torch._utils", "_rebuild_tensor_v2");
    put(Opcode::mark, Opcode::mark);
    text("storage");
    global("torch", names_of(tensor.scalar_type()).torch_storage);
    text(std::to_string(key));
    text("cpu");
    integer(tensor.numel());
    put(Opcode::tuple, Opcode::persistent_id);
    integer(0);
    integers(tensor.sizes());
    integers(c10::contiguous_strides(tensor.sizes()));
    put(Opcode::no);
    global("collections", "OrderedDict");
    put(Opcode::empty_tuple, Opcode::reduce, Opcode::tuple, Opcode::reduce);
  }

  void put(auto... values) {
    (bytes_.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
  }

  void integer(int64_t value) { put(Opcode::long1, uint8_t{sizeof value}, value); }

  void integers(at::IntArrayRef values) {
    put(Opcode::mark);
    for (const int64_t value : values) integer(value);
    put(Opcode::tuple);
  }

  void text(std::string_view value) {
    put(Opcode::text4, static_cast<uint32_t>(value.size()));
    bytes_ += value;
  }

  void global(std::string_view package, std::string_view name) {
    put(Opcode::global);
    bytes_ += fmt::format("{}\n{}\n", package, name);
  }

  std::string bytes_;
};

}  // namespace

void write_torch_archive(const std::filesystem::path& path, const Tensors& tensors,
                         const Metadata& metadata) {
  const auto pickle = PickleWriter().dictionary(tensors);
  io::write_atomically(path, [&](const std::filesystem::path& temporary) {
    std::ofstream stream(temporary, std::ios::binary);
    // A failure is reported once, below: the archive's destructor would abort on one.
    caffe2::serialize::PyTorchStreamWriter archive([&](const void* data, size_t size) {
      stream.write(static_cast<const char*>(data), static_cast<std::streamsize>(size));
      return size;
    });
    archive.writeRecord("data.pkl", pickle.data(), pickle.size());
    int key = 0;
    for (const auto& [name, tensor] : tensors) {
      const auto values = tensor.cpu().contiguous();
      archive.writeRecord(fmt::format("data/{}", key++), values.const_data_ptr(), values.nbytes());
    }
    for (const auto& [name, text] : with_checksum(tensors, metadata))
      archive.writeRecord(std::string(kMetadataFolder) + name, text.data(), text.size());
    archive.writeEndOfFile();
    stream.close();
    if (!stream) fail("Cannot write {}: {}.", path.string(), std::strerror(errno));
  });
}

}  // namespace australis::weights

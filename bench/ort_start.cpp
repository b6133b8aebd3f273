// ort_start MODEL plain|optimised THREADS [NPY_FILE SIZES]...: calls a model once with ONNX Runtime, prints
// the first element of its first result, and waits for the end of its input. SIZES is such as "1 16". The
// Makefile builds it, since only `make bench` has ONNX Runtime.

#include <onnxruntime_cxx_api.h>

#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <sstream>

namespace {

// The elements are the end of the file.
Ort::Value read_input(const char* path, const char* sizes, ONNXTensorElementDataType type) {
  std::istringstream words(sizes);
  const std::vector<std::int64_t> dims(std::istream_iterator<std::int64_t>(words), {});
  auto value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), dims.data(), dims.size(), type);
  const auto size = static_cast<std::streamsize>(value.GetTensorSizeInBytes());
  if (!std::ifstream(path).seekg(-size, std::ios::end).read(value.GetTensorMutableData<char>(), size))
    throw std::runtime_error(std::string("cannot read ") + path);
  return value;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

}  // namespace

int main(int, char** argv) try {
  const Ort::Env environment(ORT_LOGGING_LEVEL_ERROR);
  Ort::SessionOptions options;
  if (std::string_view(argv[2]) == "optimised") options.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
  options.SetIntraOpNumThreads(std::stoi(argv[3]));
  Ort::Session session(environment, argv[1], options);

  const std::vector<std::string> input_names = session.GetInputNames();
  const std::vector<std::string> output_names = session.GetOutputNames();
  std::vector<Ort::Value> inputs;
  for (std::size_t i = 0; i < input_names.size(); ++i) {
    const auto type = session.GetInputTypeInfo(i).GetTensorTypeAndShapeInfo().GetElementType();
    inputs.push_back(read_input(argv[4 + 2 * i], argv[5 + 2 * i], type));
  }
  const auto results = session.Run({}, pointers_to(input_names).data(), inputs.data(), inputs.size(),
                                   pointers_to(output_names).data(), output_names.size());
  std::cout << std::setprecision(12) << *results[0].GetTensorData<float>() << '\n' << std::flush;
  std::cin.get();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

#include "ir/text/records.hpp"

#include <algorithm>

namespace hilo::ir::text {

const RecordForm* find_record_form(std::string_view name) {
  using enum RecordField::Kind;
  // Never destroyed: threads may read programs while the process exits.
  static const auto& forms = *new std::vector<RecordForm>{
      {"stablehlo.dot",
       {{"lhs_batching_dimensions", integers},
        {"rhs_batching_dimensions", integers},
        {"lhs_contracting_dimensions", integers},
        {"rhs_contracting_dimensions", integers}}},
      {"stablehlo.gather",
       {{"offset_dims", integers},
        {"collapsed_slice_dims", integers},
        {"operand_batching_dims", integers},
        {"start_indices_batching_dims", integers},
        {"start_index_map", integers},
        {"index_vector_dim", integer}}},
      {"stablehlo.scatter",
       {{"update_window_dims", integers},
        {"inserted_window_dims", integers},
        {"input_batching_dims", integers},
        {"scatter_indices_batching_dims", integers},
        {"scatter_dims_to_operand_dims", integers},
        {"index_vector_dim", integer}}},
      {"stablehlo.conv",
       {{"input_batch_dimension", integer},
        {"input_feature_dimension", integer},
        {"input_spatial_dimensions", integers},
        {"kernel_input_feature_dimension", integer},
        {"kernel_output_feature_dimension", integer},
        {"kernel_spatial_dimensions", integers},
        {"output_batch_dimension", integer},
        {"output_feature_dimension", integer},
        {"output_spatial_dimensions", integers}}},
      {"stablehlo.channel_handle", {{"handle", integer}, {"type", integer}}},
      {"stablehlo.output_operand_alias",
       {{"output_tuple_indices", path}, {"operand_index", integer}, {"operand_tuple_indices", path}}},
      {"stablehlo.dot_algorithm",
       {{"lhs_precision_type", attribute},
        {"rhs_precision_type", attribute},
        {"accumulation_type", attribute},
        {"lhs_component_count", integer},
        {"rhs_component_count", integer},
        {"num_primitive_operations", integer},
        {"allow_imprecise_accumulation", attribute}}},
      {"stablehlo.result_accuracy", {{"atol", real}, {"rtol", real}, {"ulps", integer}, {"mode", attribute}}},
      {"chlo.ragged_dot",
       {{"lhs_batching_dimensions", integers},
        {"rhs_batching_dimensions", integers},
        {"lhs_contracting_dimensions", integers},
        {"rhs_contracting_dimensions", integers},
        {"lhs_ragged_dimensions", integers},
        {"rhs_group_dimensions", integers}}},
  };
  const auto found = std::ranges::find(forms, name, &RecordForm::name);
  return found == forms.end() ? nullptr : &*found;
}

}  // namespace hilo::ir::text

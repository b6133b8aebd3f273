add_executable(tokenize tokenize.cpp)
target_link_libraries(tokenize PRIVATE byte_pairs word_piece)

# `make examples` runs test_against_pytorch.py, which needs examples/requirements.txt.
hilo_add_pytest(example_models test_similarity.py test_tokenizers.py)
if(TEST example_models)
  set_tests_properties(example_models PROPERTIES SKIP_RETURN_CODE 77)
endif()

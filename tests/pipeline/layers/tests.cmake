# Each layer, followed by those that it may include besides the model.
set(below_job "judge trace history engine pypto passes files attention output")
foreach(line "model" "judge" "trace" "history" "engine judge trace history" "pypto engine judge"
    "passes engine judge pypto" "files engine judge" "attention engine judge" "output history" "job ${below_job}"
    "tools ${below_job} job" "library ${below_job} job" "cli ${below_job} job tools")
  separate_arguments(layers UNIX_COMMAND ${line})
  list(GET layers 0 layer)
  add_test(NAME layer_${layer} COMMAND ${CMAKE_CURRENT_LIST_DIR}/layer_test.sh ${CMAKE_CXX_COMPILER}
    "$<JOIN:$<TARGET_PROPERTY:pipeline_${layer},INCLUDE_DIRECTORIES>,:>" model ${layers}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# With HOSTNPU_SANITIZE, everything is instrumented and the first report ends the program.
if(HOSTNPU_SANITIZE)
  add_compile_options(-fsanitize=${HOSTNPU_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${HOSTNPU_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

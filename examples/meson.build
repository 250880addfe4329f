examples = []
foreach name : ['entries', 'layouts', 'poisson', 'product']
  examples += executable(name, name + '.cpp', dependencies: halotile_dep, implicit_include_directories: false)
endforeach

title: The Transformer, Step by Step
author: the tfx-lib authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, my-course, ".*", "**/.*"]

# The course's git repository, such as https://github.com/OWNER/NAME. Colab buttons, setup cells and
# install commands follow from it. The variable TFX_LIB_REPOSITORY overrides it.
repository:
  url: ""

# The notebooks are stored with their outputs. nbval runs them again and compares what they print,
# except in cells tagged nbval-ignore-output. It compares plots and viewers by their alt text only.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [dollarmath]

sphinx:
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - tfx_course.publishing
  config:
    myst_heading_anchors: 3
    myst_dmath_double_inline: true
    html_static_path: [chapters/_static]
    html_css_files: [book.css]
    autodoc_typehints: none
    autodoc_inherit_docstrings: false
    autodoc_member_order: bysource
    default_role: code
    toc_object_entries: false

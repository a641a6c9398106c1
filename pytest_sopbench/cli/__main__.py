from pytest_sopbench.cli import main

raise SystemExit(main())

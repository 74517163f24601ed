from relzoo.cli import main

raise SystemExit(main())

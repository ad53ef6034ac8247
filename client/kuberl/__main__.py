from kuberl.cli import main

main()

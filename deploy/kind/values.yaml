image: {repository: localhost/nodepoolset, tag: kind, pullPolicy: Never}
trustedNamespaces: [default, e2e]
fakeCloud: {enabled: true}

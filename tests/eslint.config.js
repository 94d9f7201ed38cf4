import js from '@eslint/js';

export default [
    js.configs.recommended,
    {
        rules: {
            'curly': 'error',
            'eqeqeq': 'error',
            'no-shadow': 'error',
            'no-var': 'error',
            'prefer-const': 'error',
            // tsc knows the browser's names, and reports unknown ones.
            'no-undef': 'off',
            // Names from the host must never be parsed as markup.
            'no-restricted-properties': [
                'error',
                {property: 'innerHTML'},
                {property: 'outerHTML'},
                {property: 'insertAdjacentHTML'},
            ],
        },
    },
];

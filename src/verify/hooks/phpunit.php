<?php

// Loaded into each PHP program of a command. It has PHPUnit or Pest write a JUnit report, or copies
// the one that the project asks for, since they write only one.

declare(strict_types=1);

(static function (): void {
    $report = getenv('CORDON_TEST_REPORT');
    $words = $_SERVER['argv'] ?? [''];
    if ($report === false || !preg_match('~(^|/)(phpunit|pest)[-0-9.]*(phar)?$~', $words[0])) {
        return;
    }
    putenv('CORDON_TEST_REPORT');
    unset($_SERVER['CORDON_TEST_REPORT'], $_ENV['CORDON_TEST_REPORT']);
    $valueOf = static function (string $options) use ($words): string {
        return preg_match("~\n(?:$options)[=\n](.*)~", implode("\n", $words), $found) ? $found[1] : '';
    };
    $own = $valueOf('--log-junit');
    foreach ([$valueOf('-c|--configuration'), 'phpunit.xml', 'phpunit.dist.xml', 'phpunit.xml.dist'] as $file) {
        if ($own === '' && is_file($file)) {
            $settings = @simplexml_load_file($file);
            $named = $settings ? $settings->xpath('//logging/junit/@outputFile|//log[@type="junit"]/@target') : [];
            $own = $named ? (string) $named[0] : '';
            $own = $own === '' || $own[0] === '/' ? $own : dirname($file) . "/$own";
            break;
        }
    }
    $wanted = dirname($report) . '/phpunit-' . uniqid() . '.xml';
    if ($own === '') {
        array_splice($_SERVER['argv'], 1, 0, ["--log-junit=$wanted"]);
        return;
    }
    $own = $own[0] === '/' ? $own : getcwd() . "/$own";
    $began = time();
    register_shutdown_function(static function () use ($own, $wanted, $began): void {
        clearstatcache();
        if (is_file($own) && filemtime($own) >= $began) {
            copy($own, $wanted);
        }
    });
})();
